"""Fetching from Orthanc and from DCMTK's archive. test_isolated.py runs these in a network namespace."""

import socket
import subprocess
import time
from contextlib import suppress

import pytest
from pydicom import dcmread

from conformance import orthanc
from conformance.node_process import NodeProcess
from conformance.phantom import as_pyramid
from dicom_io.convert.slide_writer import write_slide
from models.slide.levels import Spacing
from tests.support import gleason_node, identity_with, require, small_drawing, wait_until

OWN_PORT, DCMTK_PORT = 11112, 11120
DCMTK = f"ARCHIVE@127.0.0.1:{DCMTK_PORT}"
DCMTK_SETTINGS = """
NetworkTCPPort = {port}
MaxPDUSize = 16384
MaxAssociations = 16
HostTable BEGIN
node = (GLEASON, 127.0.0.1, {own_port})
HostTable END
VendorTable BEGIN
VendorTable END
AETable BEGIN
ARCHIVE {folder} RW (100, 1024mb) ANY
AETable END
"""


def scan(folder, accession, day, **attributes):
    """Of 0.45, 0.9 and 3.6 µm per pixel, so that grading does not read the first."""
    identity = identity_with(folder.name, AccessionNumber=accession, StudyDate=day, **attributes)
    return write_slide(
        as_pyramid(small_drawing(), Spacing(0.45, 0.45), downsamples=(1, 2, 8)), identity, folder
    )


def pixels(paths):
    return {dataset.SOPInstanceUID: dataset.PixelData for dataset in map(dcmread, paths)}


@pytest.fixture(scope="module")
def slides(tmp_path_factory):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    folder = tmp_path_factory.mktemp("slides")
    days = {"JAN": "20240131", "FEB": "20240201", "MAR": "20240301"}
    return folder, {accession: scan(folder / accession, accession, day) for accession, day in days.items()}


@pytest.fixture(scope="module")
def with_orthanc(slides, tmp_path_factory):
    with orthanc.running(tmp_path_factory.mktemp("orthanc"), {}):
        orthanc.call("PUT", "modalities/node", {"AET": "GLEASON", "Host": "127.0.0.1", "Port": OWN_PORT})
        assert gleason_node("send", slides[0], "--to", orthanc.DIMSE).returncode == 0
        yield


@pytest.fixture(scope="module")
def with_dcmtk(slides, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dcmtk")
    (folder / "archive.cfg").write_text(
        DCMTK_SETTINGS.format(port=DCMTK_PORT, own_port=OWN_PORT, folder=folder)
    )
    require(subprocess.run(["test", "-x", "/usr/bin/dcmqrscp"]).returncode == 0, "DCMTK")

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", DCMTK_PORT)):
            return True

    command = "/usr/bin/dcmqrscp", "--config", folder / "archive.cfg", "--prefer-jpeg8", "--propose-jpeg8"
    with subprocess.Popen(command) as archive:
        try:
            wait_until(listens)
            assert gleason_node("send", slides[0], "--to", DCMTK).returncode == 0
            yield
        finally:
            archive.terminate()


@pytest.mark.parametrize(
    "way", [[orthanc.DIMSE], [orthanc.DIMSE, "--move"], [orthanc.DICOMWEB]], ids=" ".join
)
def test_from_orthanc_by_dates_without_the_finest_level_and_then_the_rest(
    with_orthanc, slides, tmp_path, way
):
    options = "--since", "2024-02-01", "--until", "2024-12-31", "--out", tmp_path, "--from", *way
    run = gleason_node("pull", *options, "--skip-finer-levels")
    assert run.returncode == 0, run.stderr
    february, march = slides[1]["FEB"], slides[1]["MAR"]
    assert pixels(tmp_path.glob("*/*")) == pixels(february[1:] + march[1:])
    assert "Fetched 2 files" in gleason_node("pull", *options).stdout
    assert pixels(tmp_path.glob("*/*")) == pixels(february + march)


@pytest.mark.parametrize(("way", "selection"), [([], ["JAN"]), (["--move"], ["--until", "2024-01-31"])])
def test_from_dcmtk_which_does_not_tell_the_levels(with_dcmtk, slides, tmp_path, way, selection):
    run = gleason_node("pull", *selection, "--out", tmp_path, "--from", DCMTK, *way, "--skip-finer-levels")
    assert (run.returncode, "every pyramid level was fetched" in run.stdout) == (0, True), run.stderr
    assert pixels(tmp_path.glob("*/*")) == pixels(slides[1]["JAN"])


def test_the_node_finds_a_slide_added_to_an_old_study_and_commits_to_it(with_orthanc, tmp_path):
    day = time.strftime("%Y%m%d", time.localtime(time.time() - 100 * 86400))
    old = dcmread(scan(tmp_path / "old", "WATCH", day)[0])
    assert gleason_node("send", tmp_path / "old", "--to", orthanc.DIMSE).returncode == 0
    (tmp_path / "node.toml").write_text(
        f'quiet_seconds = 600\nanswer_storage_commitment = true\npacs = "{orthanc.DIMSE}"\n'
        '[watch]\nsource = "pacs"\npoll_seconds = 1\nlook_back_days = 120\nskip_finer_levels = true'
    )
    with NodeProcess(tmp_path / "data", "--config", tmp_path / "node.toml") as node:
        wait_until(lambda: "has noted the older studies" in node.log)
        assert list(node.data.glob("spool/*.dcm")) == []
        added = scan(tmp_path / "added", "WATCH", day, StudyInstanceUID=old.StudyInstanceUID)
        assert gleason_node("send", tmp_path / "added", "--to", orthanc.DIMSE).returncode == 0
        wait_until(lambda: node.log.count("stored an instance") == 4)

        orthanc.call(
            "PUT", "modalities/watcher", {"AET": "GLEASON", "Host": "127.0.0.1", "Port": node.dicom_port}
        )
        asked = [[old.SOPClassUID, sop_uid] for sop_uid in pixels(added)]
        request = orthanc.call("POST", "modalities/watcher/storage-commitment", {"DicomInstances": asked})
        wait_until(lambda: orthanc.call("GET", request["Path"].lstrip("/"))["Status"] != "Pending")
        report = orthanc.call("GET", request["Path"].lstrip("/"))
    assert [item["SOPInstanceUID"] for item in report["Success"]] == list(pixels(added[1:]))
    assert [item["SOPInstanceUID"] for item in report["Failures"]] == list(pixels(added[:1]))
