"""Against a real Orthanc. test_isolated.py runs these in a network namespace."""

import io
import subprocess
import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread

from conformance import orthanc
from conformance.node_process import NodeProcess
from conformance.phantom import draw_core
from dicom_io.write.kinds import Kind
from tests.support import ROOT, browser, gleason_node, identity_with, require, small_slide, wait_until

TOKEN = "0123456789abcdef"
PEERS = Path(sys.prefix, "peers/node_modules")
EVERYTHING = Counter({"SEG": 4, "SR": 3, "ANN": 1, "OT": 1, "DOC": 1})


@pytest.fixture(scope="module", autouse=True)
def pacs(tmp_path_factory):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    served = {
        "/viewer": ROOT / "conformance/viewer",
        "/dicom-microscopy-viewer": PEERS / "dicom-microscopy-viewer/dist/dynamic-import",
        "/client": PEERS / "dicomweb-client/build",
    }
    with orthanc.running(
        tmp_path_factory.mktemp("orthanc"), {name: path for name, path in served.items() if path.exists()}
    ):
        yield


def node_for(folder, destination):
    objects = ", ".join(f'"{kind}"' for kind in Kind)
    settings = (
        f'quiet_seconds = 1\ncase_quiet_seconds = 0\nstow_token = "{TOKEN}"\nother_objects = "discard"\n'
    )
    settings += f"[destinations.o]\nobjects = [{objects}]\n{destination}"
    (folder / "node.toml").write_text(settings)
    return NodeProcess(folder / "data", "--config", folder / "node.toml")


def stored(accession):
    return [
        dcmread(io.BytesIO(orthanc.call("GET", f"instances/{name}/file")))
        for name in orthanc.instances(accession)
    ]


def results(accession):
    wait_until(lambda: len(orthanc.instances(accession)) == 2 + EVERYTHING.total(), 300)
    return [dataset for dataset in stored(accession) if dataset.Modality != "SM"]


@pytest.fixture(scope="module")
def by_dimse(tmp_path_factory):
    """Cancer in one corner of the glass, so that any turn or mirror would show."""
    folder, identity = (
        tmp_path_factory.mktemp("dimse"),
        identity_with(AccessionNumber="DIMSE", PatientName="Ström^Åke"),
    )
    pixels = np.pad(draw_core([4, 5]), ((0, 900), (0, 700), (0, 0)), "edge")
    small_slide(folder / "slide", identity, pixels)
    assert gleason_node("send", folder / "slide", "--to", orthanc.DIMSE).returncode == 0
    with node_for(folder, f'address = "{orthanc.DIMSE}"\nstorage_commitment = true') as node:
        orthanc.call(
            "PUT", "modalities/node", {"AET": "GLEASON", "Host": "127.0.0.1", "Port": node.dicom_port}
        )
        orthanc.call("POST", "modalities/node/store", orthanc.instances("DIMSE"))
        objects = results("DIMSE")
        wait_until(lambda: 'gleason_undelivered_objects{destination="o"} 0.0' in node.get("/metrics")[1])
        # A PACS that forwards everything sends the results back too.
        assert (
            orthanc.call("POST", "modalities/node/store", orthanc.instances("DIMSE"))["FailedInstancesCount"]
            == 0
        )
        assert len(list(node.data.glob("spool/*"))) == 2
    return identity, objects


def test_by_dimse_with_storage_commitment(by_dimse):
    assert Counter(dataset.Modality for dataset in by_dimse[1]) == EVERYTHING
    assert {str(dataset.PatientName) for dataset in by_dimse[1]} == {"Ström^Åke"}


def test_by_dicomweb_and_pulled_by_accession_number(tmp_path):
    files = small_slide(tmp_path / "slide", identity_with(AccessionNumber="WEB"), draw_core([4, 5]))
    assert gleason_node("send", tmp_path / "slide", "--to", orthanc.DICOMWEB).returncode == 0
    with node_for(tmp_path, f'address = "{orthanc.DICOMWEB}"') as node:
        orthanc.call(
            "PUT",
            "dicom-web/servers/node",
            {"Url": f"{node.url}dicom-web/", "Username": "any", "Password": TOKEN},
        )
        orthanc.call("POST", "dicom-web/servers/node/stow", {"Resources": orthanc.instances("WEB")})
        assert Counter(dataset.Modality for dataset in results("WEB")) == EVERYTHING
    pull = "--from", orthanc.DICOMWEB, "--out", tmp_path / "pulled"
    assert "has no slides" in gleason_node("pull", "WE*", *pull).stderr
    assert gleason_node("pull", "WEB", *pull).returncode == 0
    assert {path.read_bytes() for path in tmp_path.glob("pulled/*/*")} == {
        path.read_bytes() for path in files
    }


def test_slims_engine_shows_the_heat_on_the_cancer(by_dimse, tmp_path):
    require(PEERS.exists(), "dicom-microscopy-viewer (make peers)")
    identity, objects = by_dimse
    heat_map = next(dataset for dataset in objects if dataset.SeriesDescription.startswith("Cancer heat"))
    with browser(viewport={"width": 1000, "height": 600}) as page:

        def after(step, series_uid, has_come):
            page.evaluate(
                f"([study, series]) => {step}(study, series)", [identity.StudyInstanceUID, series_uid]
            )
            path, last = tmp_path / f"{step}.png", [None]

            def settled():
                page.wait_for_timeout(700)
                last.append(
                    np.asarray(Image.open(io.BytesIO(page.screenshot(path=path))).convert("RGB")).astype(int)
                )
                return has_come(last[-1]) and np.array_equal(*last[-2:])

            wait_until(settled, 90)
            return last[-1]

        page.goto(f"{orthanc.URL}/viewer/index.html")
        slide = after(
            "showSlide", identity.SeriesInstanceUID, lambda shot: (np.ptp(shot, axis=-1) > 20).mean() > 0.05
        )
        heated = after("showHeatMap", heat_map.SeriesInstanceUID, lambda shot: (shot != slide).mean() > 0.05)
    tissue, heat = (
        cv2.medianBlur(mask.astype(np.uint8), 15)[130:560] > 0  # without the controls
        for mask in (np.ptp(slide, axis=-1) > 12, np.abs(heated - slide).max(axis=-1) > 25)
    )
    assert (tissue & heat).sum() / (tissue | heat).sum() > 0.85
    assert np.argwhere(heat).mean(axis=0) == pytest.approx(np.argwhere(tissue).mean(axis=0), abs=6)
