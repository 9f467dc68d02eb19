"""`pull`, by each protocol, from an archive that cuts its answers short."""

from datetime import date, datetime

import openpyxl
import pytest
from pydicom import dcmread
from werkzeug import Response

from conformance.archive import Archive
from conformance.node_process import free_ports
from conformance.pacs import Pacs
from conformance.phantom import as_pyramid
from dicom_io.convert.slide_writer import write_slide
from models.base.errors import GleasonError
from models.bundle import STARTER_BUNDLE, Bundle
from models.slide.levels import Spacing
from plugin.config.settings import Destination, Settings
from plugin.operate.pull import Selection, pull_slides
from plugin.operate.send import send_slides
from plugin.peers.connect import peer_for
from plugin.pipeline.batch import analyse_files
from tests.support import benign_tissue, gleason_node, identity_with, small_drawing, small_slide

PIXELS = small_drawing()[:256, :256]
DAYS = {
    "A1": "20240101",
    "A2": "20240229",
    "A3": "20240301",
    "A4": "20240301",
    "Ä5": "20241231",
    "A6": "20250101",
}


@pytest.fixture(scope="module")
def slides(tmp_path_factory):
    return {
        accession: small_slide(
            tmp_path_factory.mktemp("slide"), identity_with(AccessionNumber=accession, StudyDate=day), PIXELS
        )
        for accession, day in DAYS.items()
    }


@pytest.fixture
def archive(slides):
    with Archive(most_matches=2) as archive:
        archive.add([path for paths in slides.values() for path in paths])
        yield archive


@pytest.fixture(params=["get", "move", "web"])
def pull(request, archive, tmp_path):
    settings = Settings(dicom_port=free_ports(1)[0])
    archive.move_ports["GLEASON"] = settings.dicom_port
    source = Destination(address=archive.url if request.param == "web" else archive.address)

    def pull(*accessions, **options):
        selection, move = Selection(accessions, **options), request.param == "move"
        return pull_slides(source, settings, selection, tmp_path / "out", move, lambda *_: None)

    return pull


def pulled(tmp_path):
    return [dcmread(path) for path in sorted(tmp_path.glob("out/*/*"))]


def test_by_dates_every_study_comes_though_answers_are_cut_short(pull, tmp_path):
    assert pull(since=date(2024, 2, 29), until=date(2024, 12, 31)).is_whole
    assert sorted(dataset.AccessionNumber for dataset in pulled(tmp_path)) == sorted(
        2 * ["A2", "A3", "A4", "Ä5"]
    )


def test_by_accession_only_exact_matches_come_and_the_rest_are_named(pull, slides, tmp_path):
    outcome = pull("A*", "Ä5", "A9")
    assert (outcome.is_whole, "'A*'" in outcome.text, "'A9'" in outcome.text) == (False, True, True)
    assert sorted(dataset.PixelData for dataset in pulled(tmp_path)) == sorted(
        dcmread(path).PixelData for path in slides["Ä5"]
    )
    with pytest.raises(GleasonError, match="has no slides"):
        pull("A1", since=date(2024, 1, 2))


def test_a_refusal_holds_back_no_other_file_and_a_second_run_fetches_only_that(pull, archive, tmp_path):
    first = archive.instances[0]
    archive.withholds = lambda instance: instance is first
    outcome = pull("A1", "A2")
    assert (outcome.is_whole, first.SOPInstanceUID in outcome.text, len(pulled(tmp_path))) == (False, True, 3)
    archive.withholds, archive.retrieved = lambda instance: False, []
    assert pull("A1", "A2").is_whole
    assert (archive.retrieved, len(pulled(tmp_path))) == ([first.SOPInstanceUID], 4)


@pytest.mark.parametrize("refuses_more", [False, True])
def test_a_list_that_ends_early_is_named(pull, archive, tmp_path, refuses_more):
    archive.limits["IMAGE"], archive.refuses_more = 2, refuses_more
    study = {
        keyword: archive.instances[0][keyword].value for keyword in ("StudyInstanceUID", "AccessionNumber")
    }
    archive.add(small_slide(tmp_path / "more", identity_with(**study), PIXELS, downsamples=(1, 2, 4)))
    outcome = pull("A1")
    assert (outcome.is_whole, "Not fetched: A1: it" in outcome.text) == (False, True)
    assert len(list(tmp_path.glob("out/*.incomplete.txt"))) == 1
    archive.limits = {}
    assert (pull("A1").is_whole, len(pulled(tmp_path))) == (True, 5)


@pytest.mark.parametrize("pull", ["get"], indirect=True)
def test_analyze_withholds_a_case_until_a_pull_has_completed_it(pull, archive, tmp_path):
    def analysed():
        batch = analyse_files(
            [tmp_path / "out"], tmp_path / "results", bundle, Settings(), print, print, resume=True
        )
        return batch.is_all_assessed, {report.case.accession: report.case.status for report in batch.cases}

    bundle, tissue = Bundle.open(STARTER_BUNDLE), benign_tissue()
    for name, accession in (("B1", "B"), ("B2", "B"), ("C1", "C")):  # each is a study of its own
        archive.add(small_slide(tmp_path / name, identity_with(name, AccessionNumber=accession), tissue))
    archive.withholds = lambda instance: instance.ContainerIdentifier == "B2"
    assert not pull("B", "C").is_whole
    assert analysed() == (False, {"B": "not_assessed", "C": "benign"})
    archive.withholds = lambda instance: False
    assert pull("B").is_whole
    assert analysed() == (True, {"B": "benign", "C": "benign"})


@pytest.mark.parametrize("pull", ["get"], indirect=True)
def test_a_pull_that_is_broken_off_leaves_its_mark(archive, pull, tmp_path):
    def stop_half_way(title, share):
        if title == "Fetching" and share:
            raise KeyboardInterrupt

    source, selection = Destination(address=archive.address), Selection(["A1"])
    with pytest.raises(KeyboardInterrupt):
        pull_slides(source, Settings(), selection, tmp_path / "out", False, stop_half_way)
    (mark,) = tmp_path.glob("out/*.txt")
    assert mark.name == f"{archive.instances[0].StudyInstanceUID}.incomplete.txt"
    assert (pull("A1").is_whole, mark.exists()) == (True, False)
    mark.touch()
    with Pacs() as pacs:
        said, peer = [], peer_for(Destination(address=pacs.address), Settings())
        assert not send_slides([tmp_path / "out"], peer, "the node", said.append)
        assert ("run pull again" in said[0], pacs.objects(archive.instances[0].StudyInstanceUID)) == (
            True,
            [],
        )


def test_levels_finer_than_the_graded_one_are_not_fetched(pull, archive, tmp_path):
    levels = as_pyramid(PIXELS, Spacing(0.23, 0.23), downsamples=(1, 2, 4, 16))
    archive.add(write_slide(levels, identity_with(AccessionNumber="FINE"), tmp_path / "fine"))
    assert pull("FINE", skips_finer_levels=True).is_whole
    assert sorted(dataset.TotalPixelMatrixColumns for dataset in pulled(tmp_path)) == [16, 64]
    assert len(archive.retrieved) == 2


def test_an_accession_number_of_two_patients_is_refused(pull, archive, tmp_path):
    archive.add(
        small_slide(tmp_path / "other", identity_with(AccessionNumber="A1", PatientID="OTHER"), PIXELS)
    )
    with pytest.raises(GleasonError, match="more than one patient"):
        pull("A1")


@pytest.mark.parametrize("pull", ["web"], indirect=True)
def test_neither_another_instance_nor_half_of_one_is_kept(pull, archive, slides, tmp_path):
    for end in (b"\r\n--b--", b""):
        body = b"--b\r\nContent-Type: application/dicom\r\n\r\n" + slides["A2"][0].read_bytes() + end
        answer = Response(body, content_type="multipart/related; boundary=b")
        archive.intercept = lambda request, answer=answer: answer if "/instances/" in request.path else None
        assert not pull("A1").is_whole
        assert list((tmp_path / "out").iterdir()) == []


def test_the_command_shows_progress_and_names_an_unknown_move_destination(archive, tmp_path):
    options = "--from", archive.address, "--out", tmp_path / "out", "--until", "2024-01-01"
    run = gleason_node("pull", *options, "--move", "--dicom-port", str(free_ports(1)[0]))
    assert (run.returncode, "does not know GLEASON as a destination" in run.stderr) == (2, True)
    run = gleason_node("pull", *options)
    assert (run.returncode, "Fetching: 50%" in run.stderr) == (0, True)
    assert run.stdout.strip() == f"Fetched 2 files of 1 slides into {tmp_path / 'out'}"


@pytest.mark.parametrize(
    "typed",
    [
        "007\nS 24-1\n",
        '\ufeffAccession Number\r\n"007"\r\n\r\n S 24-1 \r\n007\r\n',
        "Cases of 2024\n\naccession\n007\nS 24-1",
        "patient;Accession No.\nx;007\ny;S 24-1",
        None,
    ],
)
def test_a_list_is_read_as_people_save_it(tmp_path, typed):
    path = tmp_path / ("list.csv" if typed else "list.xlsx")
    if typed:
        path.write_text(typed, newline="")
    else:
        workbook = openpyxl.Workbook()
        for cell in ("accession", "007", "S 24-1"):
            workbook.active.append([cell])
        workbook.save(path)
    assert Selection.typed([], path, None, None, False).accessions == ["007", "S 24-1"]


def test_a_selection_of_everything_or_of_nothing_is_refused():
    with pytest.raises(GleasonError, match="say which slides"):
        Selection.typed([], None, None, None, False)
    with pytest.raises(GleasonError, match="is after"):
        Selection.typed(
            [], None, datetime.fromisoformat("2025-01-02"), datetime.fromisoformat("2025-01-01"), False
        )
