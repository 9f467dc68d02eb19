"""This part times the paper's 60 networks as the `paper` recipe runs them, and patch by patch.

Their weights are random, and a processor's times are scaled up from one network of each ensemble.
"""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import Inputs, apart, in_worker, peak_mb, repeats, say, seconds
from dicom_io.read.formats import open_any_slide
from models.base.files import new_folder
from models.networks.cuda import quiet_tensorflow_start
from models.networks.ensembles import load_ensembles
from models.networks.patches import Patches
from models.networks.recipe import ENSEMBLE_CLASSES, PAPER
from models.networks.runtime import PROCESSOR, choose_runtime
from models.slide.levels import grading_level
from models.slide.reading import read_overview
from models.slide.tissue import segment

_BATCH = 8
_TIMED = PAPER.model_copy(update={"members": 1})


def measure(inputs: Inputs) -> None:
    """Print the recipe's time and memory for the slide, and how much longer Keras takes patch by patch."""
    if not (members := inputs.work / "paper-members").exists():
        with new_folder(members) as draft:
            apart(_save_members, draft)
    recipe_s, patches, tissue_mm2, memory_mb = in_worker(_score_slide, members, inputs.slide)
    patch_by_patch_s = apart(_one_patch_s) * patches * PAPER.members * len(ENSEMBLE_CLASSES)
    say("The paper recipe", f"{patches} patches")
    say("  in a worker", recipe_s, "s")
    say("  in a worker, for each mm² of tissue", recipe_s / tissue_mm2, "s")
    say("  the worker's peak memory", memory_mb, "MB")
    say("  patch by patch in Keras, over that", patch_by_patch_s / recipe_s, "x")


def _save_members(folder: Path) -> None:
    """Write one untrained member of each ensemble with its graph, and link the other members to it."""
    with quiet_tensorflow_start():  # not at the top: the worker whose memory is measured imports this module
        from training.fit.networks.export import export_graph
        from training.fit.networks.inception import Inception

    for ensemble, classes in ENSEMBLE_CLASSES.items():
        first, *others = (folder / name for name in PAPER.member_files(ensemble))
        Inception.build(classes).save(first)
        export_graph(first)
        for path in others:
            path.hardlink_to(first)


def _score_slide(members: Path, slide: Path) -> tuple[float, int, float, float]:
    """Return a warm worker's time for all members on the slide, the slide's patches and mm², and peak MB.

    A processor loads the members anew for each slide. A GPU loads and compiles them once, which is not timed.
    """
    is_on_gpu = not (runtime := choose_runtime()).device.startswith(PROCESSOR)
    recipe = PAPER if is_on_gpu else _TIMED
    ensembles = load_ensembles(members, recipe, runtime)
    with open_any_slide([slide]) as opened:
        masks = segment(read_overview(opened.levels, PAPER.mask_um_per_px), PAPER.mask_um_per_px)
        score = partial(ensembles.score, grading_level(opened.levels), masks, lambda done: None)
        if is_on_gpu:
            score()
        time_s = seconds(score) * PAPER.members / recipe.members
    return time_s, len(Patches.on_all(masks.tissue, PAPER).cells), masks.area_mm2(masks.tissue), peak_mb()


def _one_patch_s() -> float:
    """Return the time of one Inception V3 on one patch in Keras, without the reading of the patch."""
    with quiet_tensorflow_start():
        import keras

    shape = PAPER.window_px, PAPER.window_px, 3
    network = keras.applications.InceptionV3(weights=None, input_shape=shape, classes=2)
    batch = np.random.default_rng(0).uniform(-1, 1, (_BATCH, *shape)).astype(np.float32)
    network.predict_on_batch(batch)
    return seconds(lambda: network.predict_on_batch(batch), repeats()) / _BATCH
