"""What labs sign beside benign, ASAP and a grade, and the rows of totals under their tables."""

import pytest

from dicom_io.tables.grades import parse_score
from dicom_io.tables.rows import read_table

_CANCER, _INTRADUCTAL, _NONE = "cancer that cannot be graded", "intraductal carcinoma", "no prostatic tissue"


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        *((meaning, meaning) for meaning in (_CANCER, _INTRADUCTAL, _NONE)),
        ("Adenocarcinoma, too small to grade", _CANCER),
        ("Carcinoma with treatment effect, not graded", _CANCER),
        ("Ungradable cancer", _CANCER),
        ("Adenocarcinoma, Gleason X", _CANCER),
        ("Small cell carcinoma", _CANCER),
        ("IDC-P", _INTRADUCTAL),
        ("Intraductal carcinoma of the prostate, no invasive carcinoma", _INTRADUCTAL),
        ("Intraductal carcinoma without invasive carcinoma", _INTRADUCTAL),
        ("HGPIN and intraductal carcinoma", _INTRADUCTAL),
        ("Benign, no intraductal carcinoma", "benign"),
        ("Benign. IDC-P: not identified", "benign"),
        ("Atypical glands, suspicious for intraductal carcinoma", "ASAP"),
        ("Suspicious of intraductal carcinoma", "ASAP"),
        ("Benign. Intraductal carcinoma (negative)", "benign"),
        ("Benign, IDC-P - negative", "benign"),
        ("Intraductal carcinoma: no; benign", "benign"),
        ("Benign. ASAP: negative", "benign"),
        ("ASAP - negative for malignancy", "ASAP"),
        ("IDC-P - no invasive carcinoma", _INTRADUCTAL),
        ("Gleason 3+4; PNI: absent", "3+4"),
        ("Adenocarcinoma 3+3; ASAP, suspicious for carcinoma", "3+3"),
        ("4+4 with intraductal carcinoma", "4+4"),
        ("No prostate tissue identified", _NONE),
        ("Fibromuscular tissue only", _NONE),
        ("Benign rectal mucosa only, no prostatic glands", _NONE),
        ("Insufficient for diagnosis", _NONE),
    ],
)
def test_a_diagnosis_without_a_grade_group_keeps_its_meaning(text, meaning):
    assert str(parse_score(text)) == meaning


@pytest.mark.parametrize(
    "text",
    [
        "no prostatic tissue, 3+4",
        "benign, cancer, not graded",
        "no small cell carcinoma",
        "no IDC-P",
        "Benign; IDC-P -",
        "Suspicious for adenocarcinoma, Gleason 3+3",
        "suspicious for 3+3 adenocarcinoma",
        "suspicious of urothelial carcinoma",
        "ASAP: negative",
        "3+4, no cancer",
    ],
)
def test_one_that_contradicts_itself_or_says_too_little_is_refused(text):
    with pytest.raises(ValueError, match=r"that |must be"):
        parse_score(text)


@pytest.mark.parametrize("totals", ["Total,2", "Grand Total,", ",Total: 2", "Total (n=2),", "Sum,2"])
def test_a_row_of_totals_is_no_slide(tmp_path, totals):
    (table := tmp_path / "table.csv").write_text(f"slide,isup\nSUM 1,0\nTotal 2b,2\n{totals}\n")
    assert [row["slide"] for row in read_table(table, {"slide"})] == ["SUM 1", "Total 2b"]
