"""Every result names the release that made it, and an upgrade outdates what an earlier one made."""

import csv
import json

from pydicom import dcmread

from dicom_io.tables.cells import from_cell
from models.base.release import VERSION
from models.bundle import STARTER_BUNDLE, Bundle
from plugin.config.settings import Settings
from plugin.pipeline.batch import analyse_files
from tests.support import small_slide


def resume(folder):
    quiet = [lambda *_: None] * 2
    bundle = Bundle.open(STARTER_BUNDLE)
    return analyse_files([folder / "scans"], folder / "out", bundle, Settings(), *quiet, None, True)


def test_results_name_their_release_and_are_made_anew_after_an_upgrade(tmp_path, monkeypatch):
    small_slide(tmp_path / "scans")
    resume(tmp_path)
    out = tmp_path / "out"
    objects = [dcmread(path) for path in out.rglob("*.dcm")]
    assert {dataset.Modality for dataset in objects} >= {"SEG", "SR"}
    assert {dataset.SoftwareVersions[0] for dataset in objects} == {VERSION}
    documents = [path for path in out.rglob("*.json") if path.name != "source.json"]
    assert [json.loads(path.read_bytes())["software_version"] for path in documents] == [VERSION] * 2
    with (out / "slides.csv").open(encoding="utf-8-sig") as file:
        assert [from_cell(row["software_version"]) for row in csv.DictReader(file)] == [VERSION]

    assert resume(tmp_path).kept == 1
    monkeypatch.setattr("plugin.pipeline.exports.sources.VERSION", VERSION + ".post1")
    assert resume(tmp_path).kept == 0
