import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from training.cohort import Sample, read_cohort
from training.folds import assign_folds
from training.labels import Label, TrainingError

HEADER = "image,source,patient,um_per_px,label\n"


@pytest.fixture
def read(drawn_cohort, tmp_path):
    shutil.copy(drawn_cohort / "0-3.png", tmp_path / "a.png")

    def read(text):
        (tmp_path / "fields.csv").write_bytes(text.encode())
        return read_cohort([tmp_path])

    return read


def test_a_table_from_a_spreadsheet_reads_like_a_clean_one(read):
    saved = "\ufeffOurs;;;;\r\n\r\nImage;Source;Patient;UM per px;Label\r\na.png; Lab ;007;0,9;Benign\r\n;;;"
    assert read(saved) == read(HEADER + "a.png,lab,007,0.9,benign")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.png,lab,1,0.9,2", "row 2: label must be"),
        ("a.png,lab,1,fine,3", "row 2: um_per_px must be a positive number"),
        ("b.png,lab,1,0.9,3", "row 2: there is no file"),
        ("a.png,lab,1,0,9,3", "row 2: it has more cells"),
        ("a.png,lab,1,0.9,3\na.png,lab,2,0.9,3", "row 3: a.png is listed twice"),
    ],
)
def test_a_wrong_row_is_named(read, rows, message):
    with pytest.raises(TrainingError, match=message):
        read(HEADER + rows)


samples = st.builds(
    Sample,
    image=st.just(Path()),
    source=st.sampled_from("abcd"),
    patient=st.sampled_from("123456789"),
    label=st.sampled_from(Label),
    score=st.sampled_from([None, (0, 0)]),
)


@given(st.lists(samples, min_size=12, max_size=40), st.integers(0, 9))
def test_no_patient_is_in_two_folds(cohort, seed):
    cohort += [Sample(Path(), "e", f"e{number}", Label.BENIGN, (0, 0)) for number in range(3)]
    cohort += [Sample(Path(), "unnamed", "", label) for label in Label]
    folds = assign_folds(cohort, 3, seed)
    patients = [sample.patient for sample in cohort]
    assert len(set(zip(patients, folds, strict=True))) == len(set(patients))
    assert set(folds) == {0, 1, 2}
