"""No result bears the id of a model whose files were overwritten after they had been checked."""

import shutil

import pytest

from dicom_io.read.instance import Instance
from models.base.errors import BundleError
from models.bundle import STARTER_BUNDLE, Bundle
from plugin.pipeline.assessing import assess_and_write
from plugin.pipeline.assessment import Assessment
from tests.support import identity_with, small_slide


@pytest.fixture
def assessment(tmp_path):
    instances = [Instance.read(path) for path in small_slide(tmp_path / "in", identity_with("A1"))]
    copied = Bundle.open(shutil.copytree(STARTER_BUNDLE, tmp_path / "model"))
    # With the same id, the starter would stand in for it.
    copied.manifest.model_copy(update={"familiar_distance": 99}).save(copied.folder)
    return Assessment(instances, Bundle.open(copied.folder), tmp_path / "out")


def overwrite(assessment):
    with (assessment.bundle.folder / "detection.bin").open("r+b") as weights:
        weights.write(bytes(4096))


def test_between_slides_the_files_are_checked_again_and_serve_once_they_are_restored(assessment):
    before = assess_and_write(assessment)
    overwrite(assessment)
    with pytest.raises(BundleError, match="does not hold the model"):
        assess_and_write(assessment)
    shutil.copyfile(STARTER_BUNDLE / "detection.bin", assessment.bundle.folder / "detection.bin")
    assert assess_and_write(assessment).cores == before.cores


def test_a_slide_that_was_under_way_gets_no_result(assessment):
    with pytest.raises(BundleError, match="overwritten while it assessed"):
        assess_and_write(assessment, lambda done: overwrite(assessment))
    assert not assessment.folder.exists()


def test_a_folder_that_is_moved_away_stops_no_worker(assessment, tmp_path):
    before = assess_and_write(assessment)
    assessment.bundle.folder.rename(tmp_path / "moved")
    assert assess_and_write(assessment).cores == before.cores
