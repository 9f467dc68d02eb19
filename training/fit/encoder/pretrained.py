"""The encoder of the `encoder` recipe: a timm or transformers model, which stays frozen.

Each slide goes through it once, in tiles, and the features are kept between runs.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np

from models.base.arrays import Floats, Ints
from models.base.errors import DataError
from models.networks.cuda import visible_cards
from models.networks.embeddings import Embeddings
from models.networks.encoder.frozen_encoder import FrozenEncoder, load_encoder
from models.networks.encoder.tiles import Encode, TileFeatures, encode_tiles
from models.networks.ensembles import Ensembles
from models.networks.interface import Precision, processor_cores
from models.networks.openvino_runtime import OpenVinoRuntime
from models.networks.patches import Patches, Progress
from models.networks.recipe import ENCODER_FILE, FROZEN_ENCODER, Recipe
from models.networks.regions import read_region
from models.quality.out_of_distribution import Reference
from models.slide.levels import Box, Level, grading_level
from models.slide.reading import read_overview
from models.slide.tissue import Segmentation, segment
from training.data.annotations.label_maps import label_map
from training.data.labels import Label
from training.data.patch_boxes import PatchBoxes, patch_boxes
from training.data.sample import Sample
from training.fit.encoder.base import ROWS, Arrays, Encoder
from training.fit.encoder.cache import Cache, cache_folder, geometry_key
from training.fit.encoder.pytorch_process import PytorchProcess
from training.fit.encoder.views import in_view, view_count, viewing
from training.fit.familiarity import stacked
from training.fit.networks.patches import PatchSet, ShardSummary
from training.fit.networks.sampler import Sampler
from training.fit.networks.shards import read_summary, write_shard
from training.fit.run import Run, Split
from training.fit.trainer import Disk, copy_network

_logger = logging.getLogger(__name__)

_REFERENCE_ROWS = 32  # kept of each label of a sample
# For each patch side by side, with the restained views, in rows of features.
_ROWS_IN_WORK, _ROWS_IN_CACHE = 8, 8.4


class _Cells(ShardSummary):
    """The summary of a shard that holds no pixels, but the places of the labelled patches."""

    geometry: str
    cells: dict[Label, list[tuple[int, int]]]  # the centres of the patches that a bundle would score


class PretrainedEncoder(Encoder):
    """A model in PyTorch, which a bundle holds as an OpenVINO graph."""

    def accepts(self, recipe: Recipe) -> bool:
        """Take the `encoder` recipe."""
        return recipe.encoder_name == FROZEN_ENCODER

    def prepare(self, recipe: Recipe) -> Recipe:
        """Read the encoder, size the patches to it, and export its graph into the cache."""
        with closing(PytorchProcess(recipe.first_weights)) as encoder:
            completed: Recipe = encoder.call("completed", recipe)
            Cache(completed).add_graph(partial(encoder.call, "export"))
        return completed

    def disk(self, run: Run, patches: float) -> Disk:
        """Count the features that the cache lacks, and tell the user the encoder's licence."""
        found, stored = run.recipe.pretrained, Cache(run.recipe)
        assert found
        stored.create()
        is_new = [not stored.has(sample.fingerprint()) for sample in run.samples]
        new_share = np.average(is_new, weights=[sample.size_bytes() for sample in run.samples])
        bundle_bytes, rows_bytes = 4 * found.parameters + 5e6, 2 * found.width * patches
        note = (
            f"The encoder is {run.recipe.first_weights}, and its licence is {found.licence}. "
            f"The cache in {cache_folder()} has the features of {is_new.count(False):,} of the samples."
        )
        work_bytes = bundle_bytes + _ROWS_IN_WORK * rows_bytes
        return Disk(work_bytes, bundle_bytes, _ROWS_IN_CACHE * rows_bytes * float(new_share), note)

    def cut(self, sample: Sample, recipe: Recipe, shard: Path) -> None:
        """Note where the labelled patches lie. No encoder runs, so a hopeless cohort is refused early."""
        with sample.open() as slide:
            level, found = grading_level(slide.levels), label_map(sample, slide, recipe.mask_um_per_px)
            by_label = patch_boxes(found, recipe)
            summary = _Cells(
                **dict(ShardSummary.of(found, by_label)),
                geometry=geometry_key(level, found.masks, recipe),
                cells=_cells_by_label(by_label, recipe.cell_side),
            )
            read = partial(read_region, level, masks=found.masks)
            write_shard(shard, summary.model_dump_json(), {}, found.labels, read)

    def save_encoder(self, split: Split, path: Path, *_: object) -> None:
        """Copy the graph that `prepare` put into the cache."""
        copy_network(Cache(split.recipe).graph, path)

    def share(self, source: Path, path: Path) -> None:
        """Link the file, since an encoder may take gigabytes."""
        path.hardlink_to(source)

    def encode(
        self, split: Split, _chances: Floats, rng: np.random.Generator, progress: Progress
    ) -> Iterator[tuple[PatchSet, Arrays]]:
        """Take the patches' rows from the slide's tiles, with a few embeddings for the reference."""
        summary = _Cells.model_validate_json(read_summary(split.sets[0].shard))
        views = _slide_features(split, summary.geometry, progress)
        for patch_set in split.sets:
            parts = [(tiles, _among(tiles, summary.cells[patch_set.label], split.recipe)) for tiles in views]
            # There are none if the graded pixels lack the tissue that the overview showed.
            if parts := [(tiles, patches) for tiles, patches in parts if len(patches.cells)]:
                rows = np.vstack([tiles.of_patches(patches) for tiles, patches in parts])
                # The restained tiles where there are any, so that another lab alone raises no warning.
                embeddings = stacked([tiles.embeddings(patches) for tiles, patches in parts[1:] or parts])
                _, distinct = np.unique(embeddings.deep[:, :8], axis=0, return_index=True)  # one for a tile
                arrays = {ROWS: rows, **vars(embeddings[rng.permutation(distinct)[:_REFERENCE_ROWS]])}
                yield patch_set, {name: array.astype(np.float16) for name, array in arrays.items()}

    def describe(self, split: Split, rng: np.random.Generator, _progress: Progress) -> Reference:
        """Draw from the kept embeddings as the heads' patches are drawn, and take none twice."""
        sets = [patch_set for patch_set in self.encoded_sets(split) if not patch_set.sample.organ]
        counts = rng.multinomial(split.recipe.reference_windows, Sampler(sets).chances)
        parts, labels = [], []
        for patch_set, count in zip(sets, counts, strict=True):
            tiles = Embeddings(*(self.features(split, patch_set, name) for name in ("fine", "deep")))
            parts.append(tiles[rng.permutation(len(tiles.deep))[:count]])
            labels += [patch_set.label] * len(parts[-1].deep)
        return Reference(stacked(parts), np.array(labels))

    def for_sample(self, ensembles: Ensembles, sample: Sample) -> Ensembles:
        """Score from the cache, so that the encoder runs over a slide only once."""
        assert isinstance(ensembles, FrozenEncoder)
        return _FromCache(ensembles.folder, ensembles.recipe, ensembles.runtime, ensembles, sample)


@dataclass
class _FromCache(FrozenEncoder):
    """Scores one sample with heads that are already loaded, on features from the cache."""

    loaded: FrozenEncoder
    sample: Sample

    def features(self, level: Level, masks: Segmentation, progress: Progress) -> TileFeatures:
        def compute() -> TileFeatures:
            encode = _encoder(self.folder, self.recipe)
            return encode_tiles(level, masks, encode, self.recipe, progress, self.runtime.threads)

        key = geometry_key(level, masks, self.recipe)
        return Cache(self.recipe).features(self.sample.fingerprint(), key, compute)

    def probabilities(self, features: Floats) -> list[Floats]:
        return self.loaded.probabilities(features)


@lru_cache(maxsize=1)
def _encoder(folder: Path, recipe: Recipe) -> Encode:
    """Load the encoder once for a worker, in float32: in PyTorch on a GPU, or else the folder's graph."""
    if visible_cards():
        process = PytorchProcess(recipe.first_weights)
        try:
            process.call("move_to_gpu", recipe.pretrained)
        except DataError as error:
            process.close()
            _logger.warning("There is a GPU, but the encoder runs on the processor: %s", error)
        else:
            return partial(process.call, "encode")
    return load_encoder(folder / ENCODER_FILE, recipe, OpenVinoRuntime(Precision.FLOAT32))


def _slide_features(split: Split, geometry: str, progress: Progress) -> list[TileFeatures]:
    """Return the features of a split's one slide and of its views, opening it only if the cache lacks one."""
    sample, recipe = split.sets[0].sample, split.recipe
    stored, fingerprint, encoder = (
        Cache(recipe),
        sample.fingerprint(),
        partial(_encoder, split.folder, recipe),
    )
    with ExitStack() as stack:

        @cache
        def opened() -> tuple[Level, Segmentation]:
            levels, um_per_px = stack.enter_context(sample.open()).levels, recipe.mask_um_per_px
            return grading_level(levels), segment(read_overview(levels, um_per_px), um_per_px)

        def as_it_is() -> TileFeatures:
            return encode_tiles(*opened(), encoder(), recipe, progress, processor_cores())

        def viewed(view: int) -> TileFeatures:
            (level, masks), encode = opened(), viewing(encoder(), view)
            part = in_view(masks, plain.places, recipe)
            return encode_tiles(level, part, encode, recipe, lambda done: None, processor_cores())

        plain = stored.features(fingerprint, geometry, as_it_is)
        views = range(view_count(len(plain.places)))
        return [plain, *(stored.features(fingerprint, f"{geometry}-{n}", partial(viewed, n)) for n in views)]


def _cells_by_label(by_label: dict[Label, PatchBoxes], side: int) -> dict[Label, list[tuple[int, int]]]:
    """Return for each label the cells whose centres lie in its patches."""
    return {
        label: sorted({cell for box in patches.boxes for cell in _cells_in(box, side)})
        for label, patches in by_label.items()
    }


def _cells_in(box: Box, side: int) -> list[tuple[int, int]]:
    """Return the row and column of each cell whose centre lies in a box."""
    rows, columns = (range(round(span.start / side), round(span.stop / side)) for span in box.slices)
    return [(row, column) for row in rows for column in columns]


def _among(tiles: TileFeatures, cells: Sequence[tuple[int, int]], recipe: Recipe) -> Patches:
    """Return the patches on these cells, as far as the tiles showed tissue there."""
    every, wanted = Patches.on_all(tiles.judged, recipe), set(cells)
    kept: Ints = every.cells[[(row, column) in wanted for row, column in every.cells.tolist()]]
    return Patches(kept, tiles.judged, recipe.cell_side)
