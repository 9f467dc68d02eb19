from contextlib import closing

import pytest

from dicom_io.read.instance import Instance
from plugin.store.audit import AuditSearch
from plugin.store.schema import SlideRow
from plugin.store.store import JobStore
from tests.support import identity_with, small_slide


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    identity = identity_with("A1", PatientID="P-7", PatientName="Ström^Åke", AccessionNumber="S26-001")
    with closing(JobStore(folder / "jobs.sqlite")) as store:
        instance = Instance.read(small_slide(folder, identity)[0])
        slide = store.jobs.slide(store.jobs.add_instance(instance, "spool/a.dcm", "", 1))
        deleted = SlideRow(
            id=9,
            container_id="B1",
            accession_number="S26-10",
            accession_key="s 26 10",
            patient_id="100%",
            patient_name="Berg",
        )
        for user, action, subject in (
            ("anna", "new slide", slide),
            ("anna", "new case", store.worklist.case(slide.case_id)),
            ("annabel", "deleted", deleted),
            # As the first release wrote them.
            ("bo", "old slide", "slide 1 (A1, accession S26-001)"),
            ("bo", "old case", "case 1 (accession S26-001)"),
            ("bo", "old other", "slide 12 (S26-001, accession S25-1)"),
            ("bo", "logged in", ""),
        ):
            store.audit.add(user, "", action, subject)
        yield lambda **search: {line.action for line in store.audit.newest(AuditSearch(**search), 100, 0)}


OF_THE_CASE = {"new slide", "new case", "old slide", "old case"}


@pytest.mark.parametrize(
    ("search", "actions"),
    [
        ({"accession": "s26 1"}, OF_THE_CASE),
        ({"accession": "S26"}, OF_THE_CASE | {"deleted"}),
        ({"accession": "S25-001"}, {"old other"}),
        ({"accession": "%"}, set()),
        ({"patient": "ake, STROM"}, OF_THE_CASE),
        ({"patient": "P-7", "user": " Anna"}, {"new slide", "new case"}),
        ({"patient": "%"}, {"deleted"}),
        ({"patient": "S26"}, set()),
        ({"words": "logged"}, {"logged in"}),
        ({"words": "logged", "in_actions": False}, set()),
    ],
)
def test_a_search_finds_its_lines_and_no_others(found, search, actions):
    assert found(**search) == actions
