import numpy as np
import pytest

from models.case.diagnoses import Grade
from models.networks.patches import Patches
from models.networks.recipe import FAST
from training.data.labels import Label
from training.data.sample import Sample
from training.fit.held_out import HeldOut
from training.fit.trees.examples import real_examples


def test_a_checkpoint_gives_the_share_of_its_core(tmp_path):
    tissue = np.zeros((80, 400), bool)
    tissue[16:64, 24:372] = True  # 5 mm long
    cells, path = Patches.on_all(tissue, FAST).cells, tmp_path / "0.npz"
    scores = {"cancer": np.ones((len(cells), 2)), "patterns": np.tile([1.0, 0, 0], (len(cells), 2, 1))}
    stored = {"labels": np.full(len(cells), 3), "is_located": False, "distance": 1}
    stored["overview"] = np.uint8([200, 120, 180]) * tissue[..., None]
    np.savez(path, cells=cells, judged=tissue, cell_side=FAST.cell_side, **scores, **stored)
    sample = Sample("", (), "lab", "1", Label.PATTERN_3, Grade(1, (3, 3)), cancer_length_mm=2.5)
    held_out = HeldOut.load(path, sample, 0)
    (example,) = real_examples([held_out], FAST)
    assert example.involved_share == pytest.approx(0.5, abs=0.03)
