"""A lab's case through C-STORE, from its first slide to its last correction."""

import io
import json
import re
from html import unescape

import cv2
import pytest
from pydicom import dcmread
from pypdf import PdfReader

from conformance.drawn_case import DrawnCase, DrawnSpecimen
from conformance.node_process import NodeProcess
from conformance.pacs import CASE_SUMMARY, Pacs
from conformance.phantom import BENIGN
from conformance.report_text import report_groups
from tests.slide_forms import pixels_of
from tests.support import gleason_node, send, shared, wait_until, write_tiff

SITES = [
    f"{side} {lateral}{zone}"
    for side in ("Right", "Left")
    for lateral in ("", "lateral ")
    for zone in ("base", "mid", "apex")
]
CUTS = {
    "B": {"cores": [[4], [BENIGN]], "stains": ("HE", "HE", "PIN4")},
    "D": {"cores": [[4, BENIGN, BENIGN, BENIGN, 4]], "sections": 1, "lengths_mm": [4]},
    "E": {"cores": [[BENIGN], [BENIGN]]},
    "G": {"cores": [[4], [3]], "sections": 1},
    "H": {"cores": [[4]], "sections": 3},
    "L": {"cores": [[4]]},
}
TWELVE = [
    DrawnSpecimen(name, site, **CUTS.get(name, {"cores": [[BENIGN]], "sections": 1}))
    for name, site in zip("ABCDEFGHIJKL", SITES, strict=True)
]
POSITIVE_OF_TOTAL = dict.fromkeys("ABCDEFGHIJKL", (0, 1)) | {
    "B": (1, 2),
    "D": (1, 1),
    "E": (0, 2),
    "G": (2, 2),
    "H": (1, 1),
    "L": (1, 1),
}
CANCER_MM = 5 * 1.6 + 2.2
SUSPICIOUS, BLURRED = "S-12-F1-1-HE", "S-12-H1-1-HE"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    case = DrawnCase("S-12", TWELVE, folder / "slides")
    settings = case.write_settings(folder / "node.toml")
    with Pacs() as pacs, Pacs() as viewer:
        destinations = (
            f'[destinations.viewer]\naddress = "{viewer.address}"\nobjects = ["heat_maps", "case_report"]\n'
            "cancer_map_only = true\npositive_maps_only = true"
        )
        settings.write_text(settings.read_text() + destinations)
        options = (
            "--config",
            settings,
            "--pacs",
            pacs.address,
            "--quiet-seconds",
            "1",
            "--case-quiet-seconds",
            "3600",
        )
        with NodeProcess(folder / "data", *options) as node:
            node.pacs, node.viewer, node.admin, node.case, node.folder = (
                pacs,
                viewer,
                node.visitor(),
                case,
                folder,
            )
            yield node


def summaries(site, case, count):
    found = site.pacs.reports(case.study_uid, count, 400, CASE_SUMMARY)
    assert len(found) == count
    wait_until_confirmed(site)
    return found


def wait_until_confirmed(site):
    """The PACS has an object a moment before the node knows that."""
    wait_until(lambda: not re.search(r"gleason_undelivered_objects\S* [1-9]", site.get("/metrics")[1]))


def said(summary, group="Case"):
    return dict(report_groups(summary)[group])


def cores_in(summary, group="Case"):
    return tuple(
        int(said(summary, group)[name].split()[0]) for name in ("Cores with carcinoma", "Cores judged")
    )


def predecessors(summary):
    return re.findall(r"Referenced SOP Instance UID +UI: (\S+)", str(summary.PredecessorDocumentsSequence[0]))


def rows_of(site, case):
    return [row for row in site.admin.worklist() if row["accession"] == case.accession]


def order(site, accession, *specimens):
    """Adds a case to the LIS's table while the node runs."""
    case = DrawnCase(accession, specimens, site.folder / "slides")
    with (site.folder / "orders.csv").open("a") as table:
        table.writelines(f"{barcode},,\n" for barcode in case.slides)
    return case


@pytest.mark.long
def test_twelve_parts_read_the_same_everywhere(site):
    """The case has levels, an immunostain, a late slide, a doubt, a mixed jar, a gap and a rescan."""
    case = site.case
    *early, late = case.slides
    first_scans = {
        SUSPICIOUS: cv2.resize(
            pixels_of([shared("reports/doubt/S27-0102-B1-1-HE.tiff")]), None, fx=0.95 / 0.9, fy=0.95 / 0.9
        ),
        BLURRED: cv2.GaussianBlur(case.pixels(BLURRED), (0, 0), 3),
    }
    send(site, [path for barcode in early for path in case.scan(barcode, first_scans.get(barcode))])
    send(site, case.scan(BLURRED))
    wait_until(lambda: {row["state"] for row in rows_of(site, case)} == {"delivered"}, 400)
    first = wait_until(
        lambda: [found for found in site.pacs.reports(title=CASE_SUMMARY) if cores_in(found) == (5, 14)]
    )[-1]
    assert (first.CompletionFlag, said(first)["Still to come"]) == ("PARTIAL", late)
    wait_until_confirmed(site)
    send(site, case.scan(late))
    summary = wait_until(
        lambda: [
            found for found in site.pacs.reports(title=CASE_SUMMARY) if found.CompletionFlag == "COMPLETE"
        ],
        200,
    )[0]

    assert predecessors(summary) == [first.SOPInstanceUID]
    assert cores_in(summary) == (6, 15)
    assert {name: cores_in(summary, f"Specimen {name}") for name in POSITIVE_OF_TOTAL} == POSITIVE_OF_TOTAL
    assert said(summary)["Other stain, not graded"] == "S-12-B1-3-PIN4: PIN4"
    (path,) = (
        path
        for path in site.data.glob("results/*/case-summary.dcm")
        if dcmread(path).CompletionFlag == "COMPLETE"
    )
    found = json.loads(path.with_suffix(".json").read_text("utf-8"))
    assert (found["positive_cores"], found["total_cores"], found["cores_submitted"], found["slides"]) == (
        6,
        15,
        15,
        13,
    )
    assert {
        name: (row["positive_cores"], row["total_cores"]) for name, row in found["specimens"].items()
    } == POSITIVE_OF_TOTAL
    assert found["cancer_length_mm"] == pytest.approx(CANCER_MM, abs=1.5)
    assert said(summary)["Total linear mm of carcinoma"] == f"{found['cancer_length_mm']:g} mm"
    assert said(summary)["Highest grade"].startswith(f"Grade group {found['highest_isup']}")

    jar, with_gap, doubt = (found["specimens"][name] for name in "GDF")
    assert len({core["isup"] for core in jar["flagged_cores"]}) == 2
    assert jar["overall_isup"] < jar["highest_isup"]
    assert with_gap["greatest_involvement_percent"] < 50 < with_gap["greatest_involvement_with_gaps_percent"]
    assert said(summary, "Specimen D")["Distribution of the carcinoma"] == "Discontinuous"
    assert (doubt["status"], doubt["highest_isup"], found["suspicious_cores"]) == ("suspicious", None, 1)
    assert said(summary, "Specimen F")["Finding"].startswith("Suspicious")
    assert (
        found["not_assessed"],
        [slide["part"] for slide in found["slide_list"] if slide["name"] == BLURRED],
    ) == ([], ["replaced", "counted"])

    (document,) = wait_until(
        lambda: [
            sent
            for sent in site.viewer.objects()
            if sent.Modality == "DOC" and "partial" not in sent.DocumentTitle
        ]
    )
    pdf, *pictures = PdfReader(io.BytesIO(document.EncapsulatedDocument)).pages
    assert sum(len(page.images) for page in (pdf, *pictures)) == 7  # one for each flagged core
    assert "F: suspicious" in pictures[0].extract_text()
    assert "All findings are the model's" in pdf.extract_text()
    page = unescape(re.sub("<[^>]+>", " ", site.admin.get(f"/cases/{rows_of(site, case)[0]['case']}").text))
    for text in (" ".join(pdf.extract_text().split()), " ".join(page.split())):
        assert re.search("Positive cores:? 6 of 15", text)
        assert f"Adenocarcinoma, grade group {found['highest_isup']}" in text
        assert f"{found['cancer_length_mm']:.1f} of {found['tissue_length_mm']:.1f}" in text
        for specimen in TWELVE:
            counts = "{} of {}".format(*POSITIVE_OF_TOTAL[specimen.name])
            assert re.search(rf"{specimen.name} {specimen.site} \D+(\d (\(\S+\) )?)?(\d+% )?{counts}", text)
        assert re.search(r"discontinuous, \S+ mm \(\d+%\) with benign gaps", text)
        assert f"{SUSPICIOUS}, core 1: suspicious. Look at x " in text

    maps = [sent.SeriesDescription for sent in site.viewer.objects(case.study_uid) if sent.Modality == "SEG"]
    named = [
        re.match(r"Cancer heat map, S-12-(\w1-\d)-HE: (cancer GG\d|suspicious)", description)[1]
        for description in maps
    ]
    assert sorted(named) == ["B1-1", "B1-2", "D1-1", "F1-1", "G1-1", "H1-1", "L1-1"]


def test_a_benign_summary_waits_for_the_slides_that_the_lis_names(site):
    case = order(site, "S-2", *(DrawnSpecimen(name, "", [[BENIGN]], 1) for name in "AB"))
    first, second = case.slides
    send(site, case.scan(first))
    number = wait_until(lambda: [row for row in rows_of(site, case) if row["state"] == "delivered"], 200)[0][
        "case"
    ]
    wait_until(lambda: second in site.admin.get(f"/cases/{number}/report.txt").text)
    send(site, case.scan(second))
    (summary,) = summaries(site, case, 1)
    assert (said(summary)["Finding"], cores_in(summary)) == ("No adenocarcinoma found", (0, 2))
    assert summary.SeriesDescription.startswith("Prostate biopsy case summary, S-2: benign")


def test_each_change_makes_a_summary_and_an_outdated_one_is_not_sent(site):
    case = order(site, "S-3", DrawnSpecimen("A", "", [[4]], 1), DrawnSpecimen("B", "", [[BENIGN]], 1))
    send(site, [path for barcode in reversed(case.slides) for path in case.scan(barcode)])
    (first,) = summaries(site, case, 1)
    benign, cancer = (f"/slides/{row['number']}" for row in rows_of(site, case))
    assert site.admin.post(f"{cancer}/corrections", new_grade="3+3", reason="Small glands").ok
    second = summaries(site, case, 2)[-1]
    assert (predecessors(second), said(second)["Highest grade"][:13]) == (
        [first.SOPInstanceUID],
        "Grade group 1",
    )
    assert "graded 3+3" in str(report_groups(second)["Case"])
    assert int(rows_of(site, case)[1]["isup"]) > 1

    written = len(list(site.data.glob("results/*/case-summary.dcm")))
    with site.pacs.down():
        assert site.admin.post(f"{cancer}/corrections", new_grade="5+5", reason="Sheets").ok
        wait_until(lambda: len(list(site.data.glob("results/*/case-summary.dcm"))) > written)
        assert site.admin.post(f"{cancer}/delete").ok
    third = summaries(site, case, 3)[-1]
    assert (said(third)["Finding"], predecessors(third)[-1]) == ("Not assessed", second.SOPInstanceUID)

    assert site.admin.post(f"{benign}/delete").ok
    last = summaries(site, case, 4)[-1]
    assert (predecessors(last), "Cores judged" in said(last)) == ([third.SOPInstanceUID], False)
    wait_until(lambda: len(list(site.data.glob("results/*/case-summary.dcm"))) == written - 2)


def test_scanner_files_form_a_case_by_their_names(tmp_path):
    case = DrawnCase(
        "S-4", [DrawnSpecimen("A", "L apex", [[4]], 1, ("HE", "HE", "p63")), TWELVE[2]], tmp_path
    )
    for barcode in case.slides:
        write_tiff(tmp_path / f"in/{barcode}.tiff", case.pixels(barcode))
    (tmp_path / "in/S-5-A1-1-HE.svs").write_bytes(b"of another case, and damaged")
    run = gleason_node(
        "analyze",
        tmp_path / "in",
        "--out",
        tmp_path / "out",
        "--config",
        case.write_settings(tmp_path / "c.toml"),
    )
    (found,) = (json.loads(path.read_text("utf-8")) for path in tmp_path.glob("out/S-4-*.case-summary.json"))
    assert (found["positive_cores"], found["total_cores"], found["not_assessed"]) == (1, 2, []), run.stdout
    assert {name: row["site"] for name, row in found["specimens"].items()} == {
        "A": "L apex",
        "C": "Right apex",
    }
    (pdf,) = tmp_path.glob("out/S-4-*.case-report.pdf")
    assert "Positive cores: 1 of 2" in PdfReader(pdf).pages[0].extract_text()
    assert "A, L apex: adenocarcinoma" in pdf.with_suffix(".txt").read_text("utf-8")
