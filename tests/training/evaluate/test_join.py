import pytest

from models.base.errors import DataError
from training.data.predictions import Unit
from training.evaluate.archive.candidates import Candidate
from training.evaluate.archive.join import join
from training.evaluate.archive.truth import read_truth_table


def result(name, *more, path=None, accession=None, patient=None, **others):
    return Candidate(name, [name, *more], [path] if path else [], accession, patient, [], 0, 0, **others)


@pytest.fixture
def joined(tmp_path):
    def joined(text, *candidates, unit=None, columns=None):
        (tmp_path / "t.csv").write_text(text)
        rows, found_unit = read_truth_table(tmp_path / "t.csv", columns or {}, unit)
        found = join(rows, found_unit, candidates, merges_rows=unit is not None)
        pairs = {truth.row: candidates.index(candidate) for truth, candidate in found.pairs}
        return pairs, {entry.row or entry.name: entry.why for entry in found.unmatched}, found

    return joined


@pytest.mark.parametrize(
    "name",
    ["S26-001-A", "s26_1_a", "S26-001-A.svs", "D:\\old\\S26-001-A.SVS", "scans/x.svs", "4711", "4711.0"],
)
def test_a_slide_is_found_by_container_file_or_barcode(joined, name):
    slides = result("S26-11-A"), result("S26-001-A", "0004711", path="/data/scans/x.svs")
    pairs, unmatched, _ = joined(f"Slide ID,Gleason\n{name},3+3", *slides)
    assert (pairs, list(unmatched)) == ({2: 1}, ["S26-11-A"])


def test_of_two_that_fit_neither_is_taken_unless_the_row_tells_them_apart(joined):
    slides = result("A1", path="/a/A1.svs", accession="S1"), result("A1", path="/b/A1.svs", accession="S2")
    pairs, unmatched, _ = joined("slide,isup\nA1,1", *slides)
    assert (pairs, unmatched[2][:13]) == ({}, "2 results fit")
    assert joined("slide,isup\nb/A1.svs,1", *slides)[0] == {2: 1}
    assert joined("Accession,slide,isup\nS2,A1,1\nS1,A1,0", *slides)[0] == {2: 1, 3: 0}


def test_a_slide_of_another_case_or_patient_is_no_match(joined):
    slides = result("A1", accession="S1", patient="17"), result("A2", accession="S1", patient="17")
    for column, right, wrong in (("Accession", "S1", "S2"), ("MRN", "017", "18")):
        pairs, unmatched, _ = joined(f"{column},slide,isup\n{right},A1,1\n{wrong},A2,1", *slides)
        assert (pairs, unmatched[3]) == ({2: 0}, "the result A2 is of another case or patient")
    assert joined("patient,slide,isup\npseudonym,A1,1", *slides)[0] == {2: 0}


def test_a_result_counts_for_one_row_at_most(joined):
    glass = result("S1-1", "S1-1 rescan")
    assert joined("slide,isup\nS1-01,3\nS1-1,1", glass)[0] == {3: 0}
    assert joined("slide,isup\nS1-1,1\nS1-1 rescan,1", glass)[:2] == ({2: 0}, {3: "S1-1 counts for row 2"})
    pairs, unmatched, _ = joined("slide,isup\nS1-1,1\nS1-1 rescan,2", glass)
    assert (pairs, list(unmatched)) == ({}, [2, 3, "S1-1"])


def test_two_columns_that_name_different_slides_are_not_guessed_between(joined):
    pairs, _, _ = joined("Slide #,Barcode,isup\n7,B1,1\n1,B2,1", result("B1"), result("B2"), result("1"))
    assert pairs == {2: 0}


def test_an_immunostain_needs_no_grade_and_is_no_loose_end(joined):
    slides = result("A1"), result("A2", is_other_stain=True), result("A3", is_other_stain=True)
    pairs, unmatched, found = joined("slide,isup\nA1,1\nA2,see H&E", *slides)
    assert (pairs, unmatched, found.other_stains) == ({2: 0}, {}, ["A2", "A3"])


def test_a_specimen_is_found_within_its_case(joined):
    specimens = [result(f"{case}-A", "A", accession=case) for case in ("S1", "S2")]
    specimens.append(result("S3-B", accession="S3"))
    table = "Case,Part,Diagnosis\nS2,A,3+4\nS3,Part B,benign\nS4,A,benign"
    pairs, unmatched, _ = joined(table, *specimens)
    assert (pairs, list(unmatched)) == ({2: 1, 3: 2}, [4, "S1-A"])
    assert joined("Specimen ID,isup\nS1 A,1", *specimens)[0] == {2: 0}


def test_a_specimen_without_its_case_is_not_guessed(joined):
    with pytest.raises(DataError, match="row 3: Accession is missing"):
        joined("Accession,Part,isup\nS9,A,1\n,B,1", result("B", accession="S1"))


def test_the_rows_are_about_the_finest_thing_that_they_name(joined):
    slides = result("A1", accession="S1"), result("A2", accession="S1")
    assert joined("Einsendung,slide,isup\nS1,A2,1", *slides, columns={"case": "Einsendung"})[0] == {2: 1}
    table = "Case,Accession no,Specimen,Part,isup\n1,S1,Prostate biopsy,A2,1"
    assert joined(table, *slides)[0] == {2: 1}


def test_rows_of_one_case_are_merged_only_on_request(joined):
    table = "Accession,Site,Gleason,Tumour mm\nS1,left,3+3,1\nS1,right,4+3,2\nS1,apex,ASAP,"
    with pytest.raises(DataError, match="row 3: case S1 is in row 2 already; with --truth-for case"):
        joined(table, result("S1"))
    ((truth, _),) = joined(table, result("S1"), unit=Unit.CASE)[2].pairs
    assert (str(truth.grade), truth.cancer_length_mm) == ("4+3", None)


def test_the_models_own_table_is_no_truth(joined):
    with pytest.raises(DataError, match="holds a model's findings"):
        joined("slide,cancer_probability,isup,Grade Group\nA1,0.9,1,2", result("A1"))
