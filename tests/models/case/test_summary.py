import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.base.reasons import ReasonCode
from models.case.identity.identifiers import Patient
from models.case.identity.labelling import Labelling, OrderLine
from models.case.identity.origin import Scan
from models.case.summary import UNKNOWN_GROUPING, Case, case_report
from tests.models.case.cases import SHARES, core, counts, findings_of, slide

P63 = {"stain": "p63", "is_other_stain": True}


def test_levels_and_rescans_count_once_and_the_overall_grade_goes_by_area():
    case = findings_of(
        slide("A1-1", "A1", core("3+3", 8), core()),
        slide("A1-2", "A1", core("3+3", 6), core()),
        slide("B1-1", "B1", core("4+4", 1)),
        slide("B1-1", "B1", core("4+4", 0.9)),
        slide("B2-1", "B2", core(), core(), core(), serial_sections=True),
    )
    assert (str(case.highest_gleason_score), str(case.overall_gleason_score), case.overall_isup) == (
        "4+4",
        "3+4",
        2,
    )
    assert (*counts(case), case.tissue_length_mm, case.pattern_4_percent) == (2, 4, 9, 40, 11)
    assert (case.greatest_involvement_percent, case.slides, case.not_assessed) == (80, 4, [])
    assert case.warnings == ["B1-1: 2 scans have this identifier, and count as one slide."]
    by_specimen = {name: (found.highest_isup, found.total_cores) for name, found in case.specimens.items()}
    assert by_specimen == {"A": (1, 2), "B": (4, 2)}


def test_cores_that_are_positive_on_different_levels_both_count():
    first = slide("A1-1", "A1", core("3+3", 2, 14), core(tissue_mm=7))
    second = slide("A1-2", "A1", core(tissue_mm=14), core("3+4", 1, 7))
    assert counts(findings_of(first, second)) == (2, 2, 3)


def test_where_the_grouping_is_unknown_slides_are_counted_and_it_says_so():
    case = findings_of(slide(None, None, core("3+3", 2)), slide(None, None, core("3+3", 2)))
    assert (counts(case), case.warnings, len(case.without_specimen)) == ((2, 2, 4), [UNKNOWN_GROUPING], 2)


def test_the_highest_score_is_the_worst_of_its_grade_group():
    case = findings_of(slide("1", "A1", core("4+5", 9)), slide("2", "B1", core("5+5", 1)))
    assert str(case.highest_gleason_score) == "5+5"


def test_the_overall_grade_never_exceeds_the_highest():
    """Taken together, the areas of 3+5 and 4+4 would give 4+5."""
    case = findings_of(slide("1", "A1", core("3+5", 1, shares=(80, 0, 20)), core("4+4", 5)))
    assert (case.highest_isup, case.overall_isup, str(case.overall_gleason_score)) == (4, 4, "4+4")


def test_what_is_no_needle_biopsy_gives_the_case_no_length():
    lump = core("4+4", 1).model_copy(
        update={"has_length": False, "cancer_length_mm": 0, "tissue_length_mm": 0}
    )
    report = case_report(Case([slide("1", "A1", lump), slide("2", "B1", core("3+3", 2))]))
    assert (report.case.cancer_length_mm, [row.length for row in report.rows]) == (
        None,
        ["length not measured", "2.0 of 10.0 mm (20%)"],
    )
    assert (counts(report.case)[:2], report.case.highest_isup) == ((1, 1), 4)


def scanned(at, specimen_uid="1.2"):
    return Scan(specimen_uid=specimen_uid, acquired_at=at)


@pytest.mark.parametrize(
    ("failed", "judged", "status"),
    [
        (scanned("2026010109"), scanned("2026010110"), "benign"),
        (scanned("2026010110"), scanned("2026010109"), "not_assessed"),
        (scanned("2026010109"), scanned("2026010110", "1.3"), "not_assessed"),
        (Scan(), Scan(), "not_assessed"),
    ],
)
def test_a_shared_identifier_hides_an_unjudged_slide_only_behind_its_proven_rescan(failed, judged, status):
    assert findings_of(slide("X", None, scan=failed), slide("X", None, core(), scan=judged)).status == status


def test_a_barcode_that_names_one_glass_proves_a_rescan():
    labelling = Labelling(re.compile(r"(?P<block>\w+)-(?P<level>\d)"))
    case = findings_of(slide("A1-1", "A1"), slide("A1-1", "A1", core()), labelling=labelling)
    assert (case.status, case.slides) == ("benign", 1)


def test_a_slide_of_a_named_other_stain_is_listed_and_adds_nothing():
    case = findings_of(slide("1", "A1", core()), slide("2", "B1", core("4+5", 8), origin=P63))
    assert (counts(case), case.slides, case.other_stains) == ((0, 1, 0), 1, ["2: p63"])
    assert (case.status, case.specimens["B"].status) == ("not_assessed", "not_assessed")
    assert (
        findings_of(slide("1", "A1", core()), slide("2", "A1", core("4+5", 8), origin=P63)).status == "benign"
    )
    assert findings_of(slide("2", "B1", origin=P63)).status == "not_assessed"


@pytest.mark.parametrize(
    ("block", "status"), [("A1", "benign"), ("A2", "not_assessed"), (None, "not_assessed")]
)
def test_another_stain_by_the_pixels_alone_needs_a_judged_slide_of_its_block(block, status):
    assert (
        findings_of(slide("1", "A1", core()), slide("2", block, code=ReasonCode.OTHER_STAIN)).status == status
    )


def test_a_stray_slide_adds_nothing_and_relabels_nothing():
    home = [
        slide(name, f"{name}1", core(), header_accession="S-1", patient=Patient("1", "A")) for name in "AB"
    ]
    stray = slide("C", "A1", core("4+4", 5), header_accession="S-2", patient=Patient("1", "A"))
    report = case_report(Case([stray, *home]))
    assert (report.case.accession, report.case.status, counts(report.case)) == (
        "S-1",
        "not_assessed",
        (0, 2, 0),
    )
    assert "belongs to accession S-2" in report.case.not_assessed[0]
    report = case_report(Case([*home, replace(stray, patient=Patient("2", "B"))]))
    assert (report.patient, report.case.has_conflict, report.case.total_cores) == (("1", "A"), True, 0)


def order(*containers, **facts):
    lines = [OrderLine(container=name, accession="S-1", specimen=name[0], **facts) for name in containers]
    return Labelling(
        lines=[*lines, OrderLine(container="A-ihc", accession="S-1", specimen="A", stain="PIN4", **facts)]
    )


def test_a_case_is_benign_only_once_it_is_whole():
    first, second = (slide(name, name, core(), header_accession="S-1") for name in ("A1", "B1"))
    assert findings_of(first, is_open=True).status == "not_assessed"
    waiting = findings_of(first, labelling=order("A1", "B1"), is_open=True)
    assert (waiting.status, waiting.is_partial, waiting.awaited, waiting.not_assessed) == (
        "not_assessed",
        True,
        ["B1"],
        [],
    )
    assert "not received" in findings_of(first, labelling=order("A1", "B1")).not_assessed[0]
    whole = findings_of(first, second, labelling=order("A1", "B1", cores=2), is_open=True)
    assert (whole.status, whole.is_partial, whole.cores_submitted) == ("benign", False, 4)
    assert whole.warnings == [f"{name}: cores found: 1; submitted: 2." for name in "AB"]


def test_cancer_in_an_open_case_is_partial():
    case = findings_of(slide("1", "A1", core("3+3", 1)), is_open=True)
    assert (case.status, case.is_partial) == ("cancer", True)


cores = st.builds(core, st.sampled_from([None, *SHARES]), st.integers(1, 10))
# The cores of a block differ in length, or nothing could tell them apart.
different_cores = st.lists(cores, max_size=3).map(
    lambda found: [each.model_copy(update={"tissue_length_mm": 10 + 4 * n}) for n, each in enumerate(found)]
)
blocks = st.dictionaries(st.sampled_from(["A1", "A2", "B1", "C1"]), different_cores, min_size=1)


@given(blocks, st.integers(1, 3), st.integers(1, 2), st.randoms())
def test_levels_rescans_and_order_change_no_number(cut, levels, scans, random):
    case_slides = [
        slide(f"{block}-{level}", block, *random.sample(in_block, len(in_block)))
        for block, in_block in cut.items()
        for level in range(levels)
        for _ in range(scans)
    ]
    case = findings_of(*random.sample(case_slides, len(case_slides)))
    every = [found for in_block in cut.values() for found in in_block]
    positive = [found for found in every if found.isup]
    assert counts(case) == (len(positive), len(every), sum(found.cancer_length_mm for found in positive))
    assert case.highest_gleason_score == max((found.gleason_score for found in positive), default=None)
    assert case.status == ("cancer" if positive else "benign" if all(cut.values()) else "not_assessed")
    assert len(case.not_assessed) == levels * scans * sum(not in_block for in_block in cut.values())
    if positive:
        assert min(found.isup for found in positive) <= case.overall_isup <= case.highest_isup
        assert case.overall_gleason_score.isup == case.overall_isup


any_slide = st.builds(
    lambda glass, block, found: slide(glass, block, *found),
    st.sampled_from([None, "1", "2"]),
    st.sampled_from([None, "A1", "A2"]),
    st.lists(cores, max_size=3),
)


@given(st.lists(any_slide, min_size=1, max_size=6))
def test_no_grouping_hides_a_cancer_or_a_slide_that_was_never_judged(case_slides):
    case, each = findings_of(*case_slides), [member.findings for member in case_slides]
    assert (case.highest_isup or 0) == max(found.isup or 0 for found in each)
    assert case.cancer_length_mm >= max(found.cancer_length_mm or 0 for found in each)
    assert case.total_cores >= max(len(found.cores) for found in each)
    assert len(case.not_assessed) == sum(not found.cores for found in each)
    assert (case.status == "benign") == all(found.status == "benign" for found in each)


def test_an_unknown_word_for_the_stain_needs_a_judged_slide_of_its_block():
    recut = {"code": ReasonCode.OTHER_STAIN, "origin": {"stain": "recut", "is_other_stain": True}}
    assert findings_of(slide("1", "A1", core()), slide("2", "B1", **recut)).status == "not_assessed"
    assert findings_of(slide("1", "A1", core()), slide("2", "A1", **recut)).status == "benign"


def test_a_slide_that_was_wrongly_named_another_stain_is_still_to_be_judged():
    renamed = slide("2", "A1", code=ReasonCode.OTHER_STAIN, was_named_other_stain=True)
    assert findings_of(slide("1", "A1", core()), renamed).status == "not_assessed"


def test_a_block_is_the_same_with_and_without_its_specimens_letter():
    levels = [slide(name, "A1", core("3+3", 4), origin={"block": name}) for name in ("A1", "1")]
    assert counts(findings_of(*levels)) == (1, 1, 4)


def test_the_order_is_found_under_the_barcodes_spelling_of_the_accession():
    first = slide("A1", "A1", core(), header_accession="LAB-S-1", origin={"accession": "S-1"})
    assert findings_of(first, labelling=order("A1", "B1"), is_open=True).awaited == ["B1"]


def test_in_a_rack_a_slide_without_an_accession_is_nobodys():
    case = findings_of(
        slide("A1", "A1", core(), origin={"accession": "S-1"}), slide("NOREAD", None, core("4+4", 3))
    )
    assert (case.status, counts(case)) == ("not_assessed", (0, 1, 0))


@pytest.mark.parametrize(("block", "status"), [("A1", "benign"), ("A2", "not_assessed")])
def test_a_block_with_only_an_immunostain_keeps_its_specimen_from_being_benign(block, status):
    stained = slide("PIN4", block, origin={"stain": "PIN4", "is_other_stain": True})
    case = findings_of(slide("A1-1", "A1", core()), stained)
    assert (case.status, case.specimens["A"].status) == (status, status)
    warning = "A: no H&E tissue of block A2 counts, so that block is not assessed."
    assert case.warnings == [warning] * (block == "A2")
