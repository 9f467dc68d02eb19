import openpyxl
import pytest

from dicom_io.tables.grades import parse_grade_group, parse_length, parse_score, row_grade, row_length
from dicom_io.tables.headings import chosen_columns
from dicom_io.tables.rows import read_table
from models.base.errors import DataError
from models.case.diagnoses import ASAP
from training.data.labels import Label
from training.evaluate.prediction_tables import read_predictions


@pytest.fixture
def rows(tmp_path):
    def rows(text, *columns):
        (tmp_path / "table.csv").write_text(text, "utf-8")
        return read_table(tmp_path / "table.csv", {"slide"}, columns=chosen_columns(columns))

    return rows


WRITTEN = {
    "3+3": ["3+3=6 (GG1)", "GG1", "Gleason 6", "ISUP grade 1", "3+3, HGPIN", "Grade group I", "GS6"],
    "3+4": ["7 (GG2)", "GG 2 (3+4)", "3+4=7/10, grade group 2 of 5", "3+4=7 (20% pattern 4)", "3+4 and ASAP"],
    "4+3": [
        "4+3 with tertiary 5",
        "4+3=7 (tertiary pattern 5), GG3",
        "4+3+5",
        "4 + 3 (+5)",
        "Acinar adenocarcinoma, Gleason score 7 (4+3), WHO/ISUP grade group 3, no perineural invasion",
    ],
    "4+5": ["4+3 with tertiary 5 (GG5)", "4+5=9; ISUP 5"],
    "ISUP 4": ["GG4", "Gleason 8", "ISUP-4"],
    "benign": ["HGPIN", "High-grade PIN", "HG-PIN", "Benign prostatic tissue", "No evidence of malignancy"],
    "ASAP": ["ASAP", "asap", "HGPIN + ASAP", "Benign with ASAP", "Atypical glands, suspicious for carcinoma"],
}


@pytest.mark.parametrize(("text", "grade"), [(text, key) for key, texts in WRITTEN.items() for text in texts])
def test_a_diagnosis_as_pathologists_write_it(text, grade):
    assert str(parse_score(text)) == grade


@pytest.mark.parametrize(
    "text",
    [
        *(
            "3+3=6 (GG2)",
            "3+3; 3+4",
            "3+4?",
            "not benign",
            "no ASAP",
            "2+3",
            "13+4",
            "3",
            "GG6",
            "Gleason grade 4",
            "7b (3+4)",
        ),
        *(
            "adenocarcinoma",
            "benign, 3+3",
            "cannot be graded",
            "see report",
            "PIN-4",
            "GG 2-3",
            "3+4=17",
        ),
    ],
)
def test_a_diagnosis_in_doubt_is_refused(text):
    with pytest.raises(ValueError, match=r"must be|that |those |cancer needs|add up"):
        parse_score(text)


def test_a_bare_number_is_a_grade_group_only_in_that_column():
    groups = [parse_grade_group(text).isup for text in ("3", "3.00E+00", "III", "GG3", "3 (4+3)", "HGPIN")]
    assert groups == [3, 3, 3, 3, 3, 0]
    assert parse_grade_group("ASAP") == ASAP


def test_a_core_with_a_tertiary_pattern_is_not_pure():
    assert Label.of(parse_score("4+4 with tertiary 5")) == Label.CANCER


@pytest.mark.parametrize(
    ("text", "mm"),
    [("<1", 0.5), ("< 0,5 mm", 0.25), ("1.4 mm", 1.4), ("0.3 cm", 3), ("2 + 1.5mm", 3.5), ("3 mm (20%)", 3)],
)
def test_a_length_as_pathologists_write_it(text, mm):
    assert parse_length(text) == pytest.approx(mm)


@pytest.mark.parametrize("text", ["20%", "2-3", ">10", "-1", "900", "1.2.3"])
def test_what_is_no_one_length_is_refused(text):
    with pytest.raises(ValueError, match="must be a length"):
        parse_length(text)


def test_a_labs_headings_are_understood_and_a_percentage_is_no_length(rows):
    (row,) = rows(
        "Slide ID,Patient name,MRN,Grade Group,Tumour length (%),Tumor Length (cm)\nA1,Doe,7,2,40,0.4"
    )
    assert (row["slide"], row["patient"], row_grade(row).isup, row_length(row)) == ("A1", "7", 2, 4)


def test_the_option_names_any_other_heading_and_overrules_a_usual_one(rows):
    table = "Glas,Slide,Grade Group,ISUP grade\nA1,1,2,3"
    with pytest.raises(DataError, match="may have isup in 'Grade Group' or 'ISUP grade'"):
        row_grade(*rows(table))
    (row,) = rows(table, "slide=glas", "Grade group=ISUP grade")
    assert (row["slide"], row_grade(row).isup) == ("A1", 3)
    with pytest.raises(DataError, match="it lacks 'Glass'"):
        rows(table, "slide=Glass")
    with pytest.raises(DataError, match="takes NAME=HEADING"):
        rows(table, "Glas=slide")


def test_the_columns_of_a_diagnosis_are_read_together(rows):
    table = """Slide,Diagnosis,Primary pattern,Secondary pattern,Grade group
        a,Adenocarcinoma,4,3,3
        b,HGPIN,,,N/A
        c,ASAP,-,-,0
        d,Carcinoma with mucinous features,,,4
        e,Benign,,,2
        f,Adenocarcinoma,,,
        g,,,,
        h,ASAP - see comment,,,0"""
    *sound, contradicted, ungraded, empty, unclear = rows(table)
    assert [str(row_grade(row)) for row in sound] == ["4+3", "benign", "ASAP", "ISUP 4"]
    for row, cause in (
        (contradicted, "both benign and cancer"),
        (ungraded, "needs its"),
        (empty, "missing"),
        (unclear, "not understood"),
    ):
        with pytest.raises(DataError, match=cause):
            row_grade(row)


def test_a_cell_that_is_merged_downwards_holds_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for cells in (["MRN", "Slide ID"], [17, "a"], [None, "b"], [None, "c"]):
        book.active.append(cells)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "t.xlsx")
    assert [row["patient"] for row in read_table(tmp_path / "t.xlsx", {"slide"}, columns={})] == [
        "17",
        "17",
        "",
    ]


def test_all_faulty_cells_are_named_at_once(tmp_path):
    (tmp_path / "t.csv").write_text(
        "Our cases\n\nSlide ID,MRN,Gleason,Tumour length (mm),cancer_probability,predicted_isup\n"
        "a,1,7,long,0.5,1\nb,2,3+3,1,0.5,1\nc,,3+3,1,0.5,1\nd,4,3+3,1,5,0.5,1\nb,2,ASAP,,0.5,1\n"
    )
    with pytest.raises(DataError) as raised:
        read_predictions(tmp_path / "t.csv")
    first, *faults = str(raised.value).splitlines()
    assert first == "4 of the rows cannot be used:"
    starts = [
        "4: Gleason is '7'",
        "4: Tumour length (mm) is 'long'",
        "6: MRN is",
        "7: it has more",
        "8: slide b",
    ]
    for fault, start in zip(faults, starts, strict=True):
        assert f"row {start}" in fault
