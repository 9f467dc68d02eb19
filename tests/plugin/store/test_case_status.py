import pytest

from plugin.store.case_status import derive
from plugin.store.schema import CaseRow, ReviewRow, SlideRow


def case_with(**odd_one):
    benign = {"state": "done", "status": "benign", "isup": 0, "cancer_probability": 0.01, "model_id": "m"}
    benign |= {"patient_id": "1", "patient_name": "A", "accession_number": "", "container_id": ""}
    derive(case := CaseRow(), [SlideRow(received_at=0, **benign | own) for own in ({}, odd_one)])
    return case


@pytest.mark.parametrize(
    "odd_one",
    [
        {"has_warning": True},
        {"is_uncertain": True},
        {"state": "queued"},
        {"state": "skipped"},
        {"status": "not_assessed"},
        {"status": "cancer", "isup": 1},
        {"model_id": "another"},
        {"patient_id": "2"},
        {"reviews": [ReviewRow(isup=1)]},
    ],
)
def test_one_doubtful_slide_keeps_a_case_from_likely_benign(odd_one):
    assert (case_with().benign_under, case_with(**odd_one).benign_under) == ("m", None)


def test_cases_sort_by_grade_and_the_unjudged_before_the_benign():
    kinds = [{"status": "cancer", "isup": 2}, {"status": "cancer", "isup": 1, "cancer_probability": 1}]
    kinds += [{"status": "not_assessed"}, {"state": "queued"}, {"has_warning": True}, {}]
    suspicions = [case_with(**kind).suspicion for kind in kinds]
    assert suspicions == sorted(set(suspicions), reverse=True)
