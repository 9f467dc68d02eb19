"""A quick first pass over a slide, with the shared backbone in 8-bit integers."""

import logging
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from models.base.arrays import Ints, Mask
from models.base.files import file_sha256
from models.networks.ensembles import Ensembles
from models.networks.graphs.library import ov
from models.networks.graphs.reading import framing_bytes
from models.networks.interface import Network, Precision, Runtime, graph_files, int8_files
from models.networks.openvino_runtime import OpenVinoRuntime
from models.networks.patches import Patches, Progress
from models.networks.recipe import FEATURE_STRIDE_PX, Recipe
from models.networks.scores import Scores
from models.networks.shared_backbone import BACKBONE_REGION_PX, SharedBackbone
from models.slide.levels import Level
from models.slide.morphology import dilate
from models.slide.tissue import Segmentation

_logger = logging.getLogger(__name__)

LOGIT_ERROR, SOURCE_SHA256 = "logit_error", "source_sha256"  # keys among a graph's notes
INT8_ALONE, BOTH_PRECISIONS = "CPU, int8, OpenVINO", "CPU, int8 and float32, OpenVINO"
_LEAST_CONTEXT_PX = 48
_MOST_PATCHES_AT_ONCE = 30_000  # in the second pass. Their features and scores take 45 MB


@dataclass(kw_only=True)
class Int8Pass(SharedBackbone):
    rounded: Network
    logit_error: float  # how far int8 moves a patch's logits, as measured when the bundle was written
    exact: SharedBackbone  # for what must be judged again

    def backbone(self, region_px: int) -> Network:
        return self.rounded

    def heads(self, width: int) -> list[Network]:
        """They run in float32 in both passes."""
        return self.exact.heads(width)


def load_int8_pass(folder: Path, recipe: Recipe, runtime: Runtime) -> Int8Pass | None:
    """None unless the bundle, the device and the site's settings all allow it."""
    path = folder / "trunk.keras"
    structure, weights = int8_files(path)
    if not (isinstance(runtime, OpenVinoRuntime) and runtime.allows_int8 and structure.exists()):
        return None
    graph, source = ov.Core().read_model(structure, weights), graph_files(path)[1]
    if not source.exists() or graph.get_rt_info(SOURCE_SHA256).astype(str) != file_sha256(source):
        _logger.warning("%s was made from another backbone, so int8 is not used", structure.name)
        return None
    logit_error = float(graph.get_rt_info(LOGIT_ERROR).astype(str))
    float32, quick = OpenVinoRuntime(Precision.FLOAT32), _with_less_context(recipe)
    # The second pass comes on top of all that the first has left in memory.
    float32.regions_at_once = max(float32.threads // 2, 1)
    exact, largest = SharedBackbone(folder, recipe, float32), (1, BACKBONE_REGION_PX, BACKBONE_REGION_PX, 3)
    rounded = float32.load_int8(framing_bytes(graph), exact.embedder.network, largest, quick.context_side)
    if not rounded:
        _logger.warning("%s gives wrong numbers here, or none, so int8 is not used", structure.name)
        return None
    return Int8Pass(
        folder, quick, float32, kept_as=np.float16, rounded=rounded, logit_error=logit_error, exact=exact
    )


def _with_less_context(recipe: Recipe) -> Recipe:
    """The far half of the context counts for much less than the rounding, and takes a sixth of the time."""
    half_px = recipe.context_px // (2 * FEATURE_STRIDE_PX) * FEATURE_STRIDE_PX
    return recipe.model_copy(update={"context_px": max(half_px, min(recipe.context_px, _LEAST_CONTEXT_PX))})


def score_again(
    tissue: Mask,
    patches: Patches,
    scores: Scores,
    level: Level,
    masks: Segmentation,
    ensembles: Ensembles,
    recipe: Recipe,
    progress: Progress,
) -> Mask:
    """Overwrites the scores on some of the tissue with those of other ensembles. Gives which patches."""
    is_doubted, is_new = patches.total(tissue) > 0, np.zeros(len(patches.cells), bool)
    parts = np.array_split(np.flatnonzero(is_doubted), math.ceil(is_doubted.sum() / _MOST_PATCHES_AT_ONCE))

    def score(number: int, part: Ints) -> None:
        reach = dilate(tissue & patches.only(part).judged, recipe.window_px // FEATURE_STRIDE_PX)
        new_patches, new = ensembles.score(
            level,
            replace(masks, tissue=masks.tissue & reach),
            lambda done: progress((number + done) / len(parts)),
        )
        row_of = np.full(np.vstack([patches.cells, new_patches.cells]).max(axis=0) + 1, -1)
        row_of[tuple(new_patches.cells.T)] = np.arange(len(new_patches.cells))
        rows = row_of[tuple(patches.cells[part].T)]
        seen, rows = part[rows >= 0], rows[rows >= 0]
        if len(seen):
            scores.cancer[seen], scores.patterns[seen] = new.cancer[rows], new.patterns[rows]
            is_new[seen] = True

    for number, part in enumerate(parts):
        score(number, part)
    return is_new
