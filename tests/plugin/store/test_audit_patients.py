"""The audit trail names the patient, also after a deletion or an upgrade."""

from contextlib import closing

import pytest

from plugin.store.audit import AuditSearch
from plugin.store.store import JobStore
from tests.plugin.lab import started_lab
from tests.released.stored import copy_of


def test_a_deleted_slide_is_found_by_its_header_and_its_barcode_and_shows_its_patient(tmp_path):
    with started_lab(tmp_path) as lab:
        lab.delete(row := lab.slide("S-1-A1", AccessionNumber="S-2", PatientName="Ström^Åke"))
        lab.store.audit.add("anna", "", "deleted", row)
        for accession, names in (("s 1", ["Ström^Åke"]), ("S-02", ["Ström^Åke"]), ("1 S", [])):
            lines = lab.store.audit.newest(AuditSearch(accession=accession), 9, 0)
            assert [line.patient_name for line in lines] == names


@pytest.mark.parametrize("release", ["v1", "v2"])
def test_the_lines_of_an_earlier_release_get_their_patient(tmp_path, release):
    with closing(JobStore(copy_of(release, tmp_path) / "data/jobs.sqlite")) as store:
        lines = store.audit.newest(AuditSearch(), 1000, 0)
        of_slides = [line for line in lines if line.subject.startswith("slide ")]
        known = [
            (line, slide) for line in of_slides if (slide := store.jobs.slide(int(line.subject.split()[1])))
        ]
        assert known
        for line, slide in known:
            assert (line.patient_id, line.patient_name) == (slide.patient_id, slide.patient_name) != ("", "")
        assert {line.patient_id for line in lines if line.action == "logged in"} == {""}
