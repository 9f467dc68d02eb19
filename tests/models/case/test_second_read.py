"""Which signed diagnoses the model's findings contradict."""

import pytest

from dicom_io.tables.grades import parse_score
from models.case.diagnoses import SignedSpecimen, SignOut
from models.case.second_read import compare, discrepancies, model_findings
from models.case.summary import Case
from tests.models.case.cases import by_hand, core, slide

MISSED, GRADE = "possible_missed_cancer", "grade"
SUSPICIOUS = core().model_copy(update={"isup": None, "possible_isup": (0, 1), "cancer_probability": 0.3})


def of(finding):
    return SUSPICIOUS if finding == "suspicious" else core(None if finding == "benign" else finding, 3)


def raised(signed, *slides):
    specimens = tuple(SignedSpecimen(name, text and parse_score(text)) for name, text in signed.items())
    found = discrepancies(SignOut("S-1", specimens), model_findings(Case(slides, accession="S-1")))
    return [(one.specimen, one.kind) for one in found]


@pytest.mark.parametrize(
    ("signed", "finding", "kind"),
    [
        ("benign", "benign", None),
        ("benign", "suspicious", MISSED),
        ("HGPIN", "3+3", MISSED),
        ("no prostatic tissue", "4+4", MISSED),
        ("ASAP", "suspicious", None),
        ("ASAP", "benign", None),
        ("ASAP", "3+4", MISSED),
        ("3+3", "benign", None),
        ("4+4", "suspicious", None),
        ("3+3", "3+4", GRADE),
        ("3+4", "3+3", GRADE),
        ("3+4", "4+4", GRADE),
        ("4+5", "3+4", GRADE),
        ("4+3", "3+4", None),
        ("4+3", "4+4", None),
        ("cancer, cannot be graded", "5+5", None),
        ("intraductal carcinoma", "4+4", None),
    ],
)
@pytest.mark.parametrize("name", ["A", None, "1"])
def test_the_rule_holds_by_specimen_by_case_and_under_another_name(signed, finding, kind, name):
    assert raised({name: signed}, slide("A1-1", "A1", of(finding))) == [("A", kind)] * bool(kind)


A_AND_B = slide("A1-1", "A1", of("3+4")), slide("B1-1", "B1", of("3+4"), origin={"site": "Left apex"})


@pytest.mark.parametrize("name", ["B", "b", "S-1-B", "s1 b", "B1", "B1-1", "left apex"])
def test_a_specimen_is_found_by_its_name_block_slide_or_site(name):
    assert raised({"A": "3+4", name: "benign"}, *A_AND_B) == [("B", MISSED)]


@pytest.mark.parametrize("name", ["{}: {}", "{} ({})", "{}-{}", "{1} ({0})", "S-1 {}. {}"])
def test_a_specimen_is_found_by_its_letter_beside_a_site(name):
    signed = {name.format("A", "Right base"): "benign", name.format("B", "Left base"): "3+4"}
    assert raised(signed, slide("A1-1", "A1", of("3+4")), slide("B1-1", "B1", of("benign"))) == [
        ("A", MISSED)
    ]


def test_a_side_is_not_taken_for_a_specimens_letter():
    assert raised({"L apex": "benign", "L base": "3+4"}, slide("L1-1", "L1", of("3+4"))) == []


@pytest.mark.parametrize("name", ["C", "Left base", "2"])
def test_a_specimen_that_is_left_over_is_no_exact_pair_for_another_name(name):
    specimens = SignedSpecimen("A", parse_score("3+4")), SignedSpecimen(name, parse_score("4+5"))
    compared = compare(SignOut("S-1", specimens), model_findings(Case(A_AND_B, accession="S-1")))
    assert [one.specimen for one in compared if one.is_exact] == ["A"]


def test_a_number_is_taken_for_no_letter_and_no_block():
    slides = slide("x", "1", of("benign"), origin={"specimen": "A"}), slide("y", "B2", of("3+4"))
    assert raised({"1": "3+4", "2": "benign"}, *slides) == []


@pytest.mark.parametrize(
    ("signed", "expected"),
    [
        ({"1": "benign", "2": "benign"}, [("A", MISSED), ("B", MISSED)]),
        ({"1": "3+4", "2": "benign"}, [(None, MISSED)]),  # one of the two was signed benign
        ({"1": "3+4", "2": "ASAP"}, [(None, MISSED)]),
        ({"1": "ASAP", "2": "benign"}, [("A", MISSED), ("B", MISSED)]),
        ({"1": "3+4", "2": "3+4"}, []),
        ({None: "3+4"}, []),
        ({"A": "3+4"}, [("B", MISSED)]),
        ({"A": "3+4", "C": "3+4"}, [("B", MISSED)]),
        ({"C": "3+4", "D": "benign"}, [("A", MISSED), ("B", MISSED)]),
        ({"A": "3+4", "B": None}, []),  # it is still to be signed
    ],
)
def test_no_cancer_is_lost_among_specimens_that_cannot_be_paired(signed, expected):
    assert raised(signed, *A_AND_B) == expected


def test_slides_without_a_specimen_are_one_matter():
    slides = slide("x", None, of("3+4")), slide("y", None, of("suspicious"))
    assert raised({"A": "benign"}, *slides) == [("A", MISSED)]
    assert raised({"A": "benign", "B": "benign"}, *slides) == [(None, MISSED)]
    assert raised({"A": "benign", "B": "3+4"}, *slides) == []
    assert raised({"A": "3+4", "B": "benign"}, A_AND_B[0], *slides) == [(None, MISSED)]  # they may be A's


@pytest.mark.parametrize(
    ("findings", "is_raised"),
    [
        (("3+4", "3+4", "3+4"), True),
        (("3+4", "suspicious", "benign"), True),
        (("3+4", "3+4", "benign", "benign"), False),
    ],
)
def test_blocks_without_a_specimen_are_counted_against_the_signed_cancers(findings, is_raised):
    slides = [slide(f"x{n}", str(n), of(one), origin={"specimen": None}) for n, one in enumerate(findings)]
    assert raised({"A": "3+4", "B": "benign", "C": "benign"}, *slides) == [(None, MISSED)] * is_raised


def test_a_correction_hides_no_finding_but_an_exclusion_and_a_move_count():
    def corrected(**change):
        return slide("A1-1", "A1", of("4+4"), corrections=(by_hand(**change),))

    assert raised({"A": "benign"}, corrected(grade="benign")) == [("A", MISSED)]
    assert raised({"A": "benign"}, corrected(is_excluded=True)) == []
    assert raised({"A": "4+4", "B": "benign"}, corrected(specimen="B")) == [("B", MISSED)]


def test_a_lower_grade_counts_only_if_the_model_saw_all():
    assert raised({"A": "4+5"}, slide("A1-1", "A1", of("3+3")), slide("A2-1", "A2")) == []


def test_missed_cancers_come_first_and_cancer_before_suspicion():
    slides = (
        slide(f"{name}1-1", f"{name}1", of(found))
        for name, found in zip("ABC", ("5+5", "suspicious", "3+3"), strict=True)
    )
    order = raised({"A": "3+3", "B": "benign", "C": "benign"}, *slides)
    assert order == [("C", MISSED), ("B", MISSED), ("A", GRADE)]
