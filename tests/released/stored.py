"""What the releases stored, and the product run on it from outside."""

import shutil
from contextlib import contextmanager

from pydicom import dcmread

from conformance.node_process import NodeProcess
from conformance.phantom import draw_core
from conformance.visitor import Visitor
from tests.support import cut_from, gleason_node, shared, small_slide

ADMIN = "admin", "released-fixture"
_CANCER = "data/spool/ea0797fa475c44848c8004bfe5bd890f.dcm"  # the graded level of S26-1-A1


def copy_of(release, folder):
    """Writable, unlike the original."""
    copy = shutil.copytree(shared(f"released/{release}"), folder / release, copy_function=shutil.copyfile)
    for path in (copy, *copy.rglob("*/")):
        path.chmod(0o700)
    return copy


def copy_of_v1(folder):
    return copy_of("v1", folder)


@contextmanager
def node_on(stored, pacs):
    options = "--config", stored / "node.toml", "--pacs", pacs.address, "--quiet-seconds", "0.1"
    with NodeProcess(stored / "data", *options) as node:
        node.admin = Visitor(node.url)
        node.admin.log_in(*ADMIN).raise_for_status()
        yield node


def analysed_spool(folder):
    """The stored slides under the stored bundle, and a case with specimens, one of them not assessed."""
    v1 = shared("released/v1")
    (folder / "more").mkdir()
    cancer = dcmread(v1 / _CANCER)
    cancer.SpecimenDescriptionSequence = cut_from("A", "A1", "A1-1").SpecimenDescriptionSequence
    cancer.ContainerIdentifier, cancer.StudyInstanceUID = "A1-1", "1.2.3"
    cancer.SeriesInstanceUID, cancer.SOPInstanceUID = "1.2.3.1", "1.2.3.1.1"
    cancer.save_as(folder / "more/cancer.dcm")
    patient = {"PatientID": cancer.PatientID, "PatientName": cancer.PatientName, "StudyInstanceUID": "1.2.3"}
    patient["AccessionNumber"] = cancer.AccessionNumber
    small_slide(folder / "more/coarse", cut_from("B", "B1", "B1-1", **patient), downsamples=[4])
    # The shares of the patterns are null unless they give the score, as they do on this one.
    small_slide(
        folder / "more/shares", cut_from("A", "A1", "A1-2", StudyInstanceUID="1.2.4"), draw_core([4, 4])
    )
    inputs = v1 / "data/spool", folder / "more"
    run = gleason_node("analyze", *inputs, "--model", v1 / "bundle", "--out", folder / "out")
    assert run.returncode == 1, run.stdout + run.stderr
    return folder / "out"
