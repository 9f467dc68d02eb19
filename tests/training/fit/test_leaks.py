import numpy as np
import pytest

from models.networks.patches import Patches
from models.networks.recipe import FAST
from models.networks.scores import Scores
from training.data.labels import Label
from training.data.sample import Sample
from training.fit.held_out import HeldOut
from training.fit.leaks import Shape, leak_figures


def core(number, goes_by_shape):
    """A cancer is one block. Benign tissue is as large a block, with gaps in it."""
    label, tissue = Label.CANCER if number % 2 else Label.BENIGN, np.ones((48, 48), bool)
    if label == Label.BENIGN:
        tissue[20:24] = tissue[:, 20:24] = False
    patches = Patches.on_all(tissue, FAST)
    is_solid = ~np.isin(patches.cells, (0, 11) if number % 2 else (0, 4, 6, 11)).any(axis=1)
    cancer = is_solid if goes_by_shape else np.full(len(is_solid), label == Label.CANCER)
    scores = Scores(cancer[:, None] * 1.0, np.ones((len(cancer), 1, 3)))
    sample = Sample("", (), "lab", str(number), label)
    return Shape.of(HeldOut(sample, 0, patches, scores, np.full(len(cancer), label), False, 1, None))


@pytest.mark.parametrize("goes_by_shape", [False, True])
def test_a_model_that_goes_by_the_outline_is_found_out(goes_by_shape):
    figures = leak_figures([core(number, goes_by_shape) for number in range(6)])
    size, outline, edges_of_cancers, solid_cancers = (figure.estimate.value for figure in figures)
    assert (size, outline, solid_cancers) == (1, 1, 1)
    assert edges_of_cancers == (0 if goes_by_shape else 1)
