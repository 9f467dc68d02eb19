"""A result's times and its slide's both name the right moment."""

import time
from datetime import UTC, datetime

import pytest
from pydicom import dcmread
from pydicom.valuerep import DA, DT, TM

from dicom_io.write.rejection_note import header_for_note, rejection_note
from dicom_io.write.time_zone import stated_zone
from tests.support import assess, identity_with, small_slide


@pytest.fixture
def in_stockholm():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("study_date", "stated", "offset"),
    [("20260115", "-0930", "-0930"), ("20260115", None, "+0100"), ("20260715", "CET", "+0200")],
)
@pytest.mark.usefixtures("in_stockholm")
def test_every_object_states_the_zone_in_which_all_its_times_are_true(tmp_path, study_date, stated, offset):
    identity = identity_with(StudyDate=study_date, StudyTime="233000")
    if stated:
        identity.TimezoneOffsetFromUTC = stated
    before = datetime.now(UTC).replace(microsecond=0)
    assess(small_slide(tmp_path, identity), tmp_path / "out")
    paths = list(tmp_path.glob("out/*.dcm"))
    objects = [*map(dcmread, paths), rejection_note([header_for_note(paths[0])], datetime.now(UTC))]
    assert {"SEG", "SR", "KO"} <= {result.Modality for result in objects}
    for result in objects:
        assert (result.StudyDate, result.StudyTime, result.TimezoneOffsetFromUTC) == (
            study_date,
            "233000",
            offset,
        )
        for element in result.iterall():
            if element.VR == "DT" and element.value:
                assert before <= DT(element.value) <= datetime.now(UTC), element
            elif element.VR == "DA" and element.value and element.keyword != "StudyDate":
                clock = TM(result.get(element.keyword.replace("Date", "Time")))
                made_at = datetime.combine(DA(element.value), clock, stated_zone(result))
                assert before <= made_at <= datetime.now(UTC), element
