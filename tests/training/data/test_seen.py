"""A bundle knows its patients in the lab that made it, and gives nobody else a way to guess them."""

import hashlib
import json
import shutil

import pytest

from models.base.errors import BundleError, DataError
from models.bundle import STARTER_BUNDLE, Bundle
from tests.support import shared
from tests.training.evaluate.test_calibration import site
from training.data.cohort import read_cohort
from training.data.labels import Label
from training.data.predictions import Predictions
from training.data.sample import Sample
from training.data.seen import Seen
from training.evaluate.calibration.calibrated_bundle import write_calibrated


def plain_hash(name):
    return hashlib.sha256(name.encode()).hexdigest()[:16]


@pytest.fixture(autouse=True)
def key(tmp_path, monkeypatch):
    monkeypatch.setenv("GLEASON_PATIENT_KEY", str(path := tmp_path / "home" / "patient.key"))
    return path


@pytest.fixture
def sample(tmp_path):
    (image := tmp_path / "a.png").write_text("pixels")
    return Sample("a.png", (image,), "site", "1234", Label.BENIGN)


def test_the_lab_that_trained_knows_its_patient_and_another_only_the_image(key, sample, tmp_path):
    Seen().save(tmp_path, [sample])
    ours = Seen.load(tmp_path)
    with pytest.raises(DataError, match="trained on a patient 1234"):
        ours.refuse_patients(["1233", "1234"], calibration_too=False)
    assert (ours.cautions, key.stat().st_mode & 0o777) == ([], 0o600)
    text = (tmp_path / "seen.json").read_text()
    assert plain_hash("1234") not in text
    assert key.read_text()[:16] not in text

    for become_another_lab in (key.unlink, lambda: key.write_text("ab" * 32)):
        become_another_lab()
        theirs = Seen.load(tmp_path)
        assert not theirs.holds(["1234"], [], calibration_too=True)
        assert theirs.holds([], [sample.fingerprint()], calibration_too=False)
        assert "only their images can be recognised" in theirs.cautions[0]


def test_a_bundle_that_comes_back_from_another_lab_still_knows_the_first_labs_patients(key, sample, tmp_path):
    Seen().save(tmp_path, [sample])
    ours = key.read_text()
    key.unlink()
    Seen.load(tmp_path).save(tmp_path, calibrated_on=["77"])
    assert Seen.load(tmp_path).holds(["77"], [], calibration_too=True)
    assert not Seen.load(tmp_path).holds(["77"], [], calibration_too=False)
    key.write_text(ours)
    assert Seen.load(tmp_path).holds(["1234"], [], calibration_too=False)


def test_calibrating_a_released_bundle_passes_on_no_plain_hash_and_no_stray_file(key, tmp_path):
    old, new, cores = tmp_path / "old", tmp_path / "new", site(60)
    shutil.copytree(shared("released/v1/bundle"), old, copy_function=shutil.copyfile)
    old.chmod(0o755)
    released = json.loads((old / "seen.json").read_text())
    released["patients"].append(plain_hash("1234"))
    (old / "seen.json").write_text(json.dumps(released))
    (old / "predictions.csv").write_text("1234")
    (old / "LICENSE").write_text("Ours")
    assert Seen.load(old).holds(["1234"], [], calibration_too=False)
    assert not key.exists()

    write_calibrated(Predictions(cores), Bundle.open(old), new, "site", 0.99)
    assert {path.name for path in old.iterdir()} - {path.name for path in new.iterdir()} == {
        "predictions.csv"
    }
    text = "".join(
        (new / name).read_text("utf-8") for name in ("seen.json", "manifest.json", "MODEL_CARD.md")
    )
    plain = [
        *released["patients"],
        *released["calibration_patients"],
        *(plain_hash(c.patient) for c in cores),
    ]
    assert not [found for found in (*plain, "data_sha256") if found in text]
    assert Seen.load(new).holds(["1234"], [], calibration_too=False)
    assert Seen.load(new).holds([cores[0].patient], [], calibration_too=True)


def test_the_starter_records_no_patient_and_knows_pandas_slides_anywhere():
    seen = Seen.load(STARTER_BUNDLE)
    assert (seen.patients, seen.cautions) == ([], [])
    for sample in read_cohort([shared("prostate/panda")]):
        assert seen.holds([sample.patient], [], calibration_too=False)


def test_a_damaged_key_or_record_is_named_and_kept(key, sample, tmp_path):
    Seen().save(tmp_path, [sample])
    key.write_text("")
    with pytest.raises(DataError, match="restore it from a backup"):
        Seen.load(tmp_path).save(tmp_path)
    assert not key.read_text()
    (tmp_path / "seen.json").write_text("{")
    with pytest.raises(BundleError, match=r"seen\.json is damaged"):
        Seen.load(tmp_path)


def test_a_key_that_cannot_be_written_names_the_variable(sample, tmp_path, monkeypatch):
    monkeypatch.setenv("GLEASON_PATIENT_KEY", str(sample.files[0] / "key"))
    with pytest.raises(DataError, match="name another file with GLEASON_PATIENT_KEY"):
        Seen().save(tmp_path, [sample])
