"""A slide whose cancer is in only one of its two scans."""

import pydicom
import pytest

from models.bundle import STARTER_BUNDLE, Bundle
from models.case.diagnoses import Grade
from models.model import Model
from tests.support import shared
from training.data.labels import Label
from training.data.sample import Sample
from training.fit.held_out import HeldOut, save_held_out
from training.fit.run import Run

STARTER = Bundle.open(STARTER_BUNDLE)


@pytest.fixture(
    params=["20000101", "20990101"], ids=["cancer in the earlier scan", "cancer in the later scan"]
)
def sample(request, tmp_path):
    (folder := tmp_path / "slide").mkdir()
    for path in shared("awkward/rescan_in_series").iterdir():
        image = pydicom.dcmread(path)
        if path.name.startswith("rescan"):
            image.AcquisitionDateTime = request.param
        image.save_as(folder / path.name)
    return Sample(
        "rescanned", tuple(sorted(folder.iterdir())), "site", "1", Label.PATTERN_4, Grade(4, (4, 4))
    )


def test_the_benign_scan_does_not_teach_the_networks_cancer(sample, tmp_path):
    run = Run([sample], STARTER.manifest.recipe, 0, tmp_path, lambda *_: None)
    run.cut_patches()
    assert run.sets == [[]]
    assert "several scans" in run.doubts[0]


def test_the_trees_and_the_figures_get_the_scan_with_the_cancer(sample, tmp_path):
    model, path = Model.load(STARTER), tmp_path / "scores.npz"
    save_held_out(sample, (), model.ensembles, model.reference, STARTER.manifest.recipe, path)
    assert (HeldOut.load(path, sample, 0).scores.cancer.mean(axis=1) > 0.5).mean() > 0.4
