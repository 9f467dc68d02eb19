import datetime
import shutil

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dicom_io.tables.grades import parse_isup, parse_score
from models.base.errors import DataError
from models.case.diagnoses import Grade
from models.grading.gleason import GleasonScore
from tests.support import identity_with, small_slide
from training.data.cohort import read_cohort
from training.data.folds import assign_folds
from training.data.labels import Label
from training.data.sample import Sample

FIELDS = "image,source,patient,um_per_px,label\n"
SLIDES = "slide,patient,gleason_score\n"


@pytest.fixture
def read(drawn_cohort, tmp_path):
    shutil.copy(drawn_cohort / "0-3.png", tmp_path / "a.png")
    shutil.copy(drawn_cohort / "0-4.png", tmp_path / "b.png")

    def read(text):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return read_cohort([tmp_path / "table.csv"])

    return read


def test_a_table_from_a_spreadsheet_reads_like_a_clean_one(read):
    saved = "\ufeffOurs;;;;\r\n\r\nImage;Source;Patient;UM per px;Label\r\na.png; Lab ;007;0,9;Benign\r\n;;;"
    assert read(saved) == read(FIELDS + "a.png,lab,7,0.9,benign")


def test_a_workbook_reads_like_a_clean_table_and_its_dates_are_named(read, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Cores")
    for row in (
        ["Our cores"],
        [],
        ["Slide", "Patient", "Gleason score", "Cancer length (mm)"],
        ["a", 7, "3 + 4 = 7", 2.5],
    ):
        sheet.append(row)
    book.save(tmp_path / "slides.xlsx")
    assert read_cohort([tmp_path]) == read("slide,patient,gleason_score,cancer_length_mm\na,7,3+4,2.5")
    sheet.append(["b", 8, datetime.date(2026, 4, 3)])
    book.save(tmp_path / "slides.xlsx")
    with pytest.raises(DataError, match=r"row 5: gleason_score .* is a date"):
        read_cohort([tmp_path])


@pytest.mark.parametrize(
    "text", ["3+4", "3 + 4 = 7", "7 (3+4)", "3+4 (7)", "Gleason 3+4=7a", "7a", "GS: 3+4"]
)
def test_a_score_as_people_type_it(text):
    assert parse_score(text) == Grade(2, GleasonScore(3, 4))


@pytest.mark.parametrize("text", ["negative", "Benign", "0+0", "0", "0.0"])
def test_a_benign_core_as_people_type_it(text):
    assert parse_score(text).isup == parse_isup(text) == 0


@pytest.mark.parametrize(
    "text", ["03-Apr", "Mar-04", "3/4/2026", "04.03.2026", "03. Apr", "2026-03-04", "46085"]
)
def test_a_date_is_named_as_one(text):
    with pytest.raises(ValueError, match="is a date"):
        parse_score(text)


def test_only_a_pure_core_teaches_a_pattern(read):
    labels = {
        score: read(f"{SLIDES}a,1,{score}")[0].label for score in ("3+3", "4+4", "10", "3+4", "4+5", "8")
    }
    assert list(labels.values()) == [3, 4, 5, Label.CANCER, Label.CANCER, Label.CANCER]
    assert read("slide,patient,isup\na,1,4")[0].label == Label.CANCER  # it may be 3+5


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (FIELDS + "a.png,lab,1,0.9,2", "row 2: label is '2', but must be"),
        (FIELDS + "a.png,lab,1,fine,3", "row 2: um_per_px is 'fine', but must be a positive number"),
        (FIELDS + "c.png,lab,1,0.9,3", "row 2: there is no file"),
        (FIELDS + "a.png,lab,1,0,9,3", "row 2: it has more cells"),
        (SLIDES + "a.png,1,3+3\n\na,2,3+3", "row 4: a is listed twice: row 2"),
        ('slide,patient,isup,note\na,1,1,"small\nb,2,0,', "row 2: a quote is not closed"),
        ("slide,patient,isup,cancer_length_mm,note\na,1,1,2,\nb,2,1,0,8,", "row 3: it has more cells"),
        ("slide,patient,isup,split\na,P-017,1,train\nb,P-17,0,test", "a leak"),
        (FIELDS[:-1] + ",split\na,lab,,0.9,3,train\nb,lab,5,0.9,3,test", "a leak"),
        (SLIDES + "a,1,7", r"may be 3\+4 or 4\+3"),
        (SLIDES + "a,1,3+4=8", "do not add up"),
        (SLIDES + "a,1,", "gleason_score is missing"),
        (SLIDES + "a,,3+3", "patient is missing"),
        ("slide,gleason_score\na,3+3", "it lacks patient"),
        ("slide,patient,gleason_score,isup\na,1,4+3,2", "isup is '2', but that score is ISUP 3"),
        ("slide,patient,isup,split\na,P1,1,train\nb,p1 ,0,Test", "row 3: a leak: patient p1 .* row 2"),
        ("slide,patient,isup,split\na,007,1,train\nb,7,0,test", "a leak"),
    ],
)
def test_a_wrong_row_is_named(read, table, message):
    with pytest.raises(DataError, match=message):
        read(table)


def test_a_dicom_slide_is_found_by_its_folder_or_its_container(read, tmp_path):
    files = small_slide(tmp_path / "export/one", identity_with("B-17"))
    small_slide(tmp_path / "export/two", identity_with("B-18"))
    for name in ("export\\one", "B-17"):
        assert set(read(f"{SLIDES}{name},1,3+3")[0].files) == set(files)
    with pytest.raises(DataError, match="export is 2 DICOM slides"):
        read(f"{SLIDES}export,1,3+3")


samples = st.builds(
    Sample,
    name=st.just(""),
    files=st.just(()),
    source=st.sampled_from("abcd"),
    patient=st.sampled_from([*"123456789", ""]),
    label=st.sampled_from(Label),
    grade=st.sampled_from([None, Grade(0)]),
)


@given(st.lists(samples, min_size=12, max_size=40), st.integers(0, 9))
def test_no_patient_is_in_two_folds(cohort, seed):
    cohort += [Sample("", (), "e", f"e{number}", Label.BENIGN, Grade(0)) for number in range(3)]
    cohort += [Sample("", (), "unnamed", "", label) for label in Label]
    folds = assign_folds(cohort, 3, seed)
    patients = [sample.patient or sample.source for sample in cohort]
    assert len(set(zip(patients, folds, strict=True))) == len(set(patients))
    assert set(folds) == {0, 1, 2}


@given(st.integers(0, 50))
def test_two_men_with_a_rare_pattern_are_in_different_folds(seed):
    labels = [(man, label) for man in range(30) for label in (1, 5 if man < 2 else 3)]
    cohort = [Sample("", (), "site", str(man), Label(label), Grade(0)) for man, label in labels]
    folds = assign_folds(cohort, 3, seed)
    assert folds[0] != folds[2]


def test_a_labs_table_trains_without_its_atypical_slides(read):
    (sample,) = read("Slide ID,MRN,Grade Group,Tumour length (mm)\na,1,3+3=6 (GG1),<1\nb,2,ASAP,0.4")
    assert (sample.name, sample.label, sample.cancer_length_mm) == ("a", Label.PATTERN_3, 0.5)
    with pytest.raises(DataError, match=r"(?s)row 2: Grade Group is '9'.*row 2: there is no.*row 3: MRN"):
        read("Slide ID,MRN,Grade Group\nc,1,9\nb,,2")
