"""The time zone of a result.

Timezone Offset From UTC holds for every date and time of an object (PS3.3 C.12.1.1.8), also for the study's,
which a result copies from its slide. So a result takes the slide's zone, and gives its own times in that.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo

from pydicom import Dataset
from pydicom.valuerep import DA, TM

_OFFSET = re.compile(r"[+-](0\d|1[0-4])[0-5]\d")
_TIMES_OF_MAKING = (
    ("InstanceCreationDate", "InstanceCreationTime"),
    ("ContentDate", "ContentTime"),
    ("SeriesDate", "SeriesTime"),
    ("DateOfSecondaryCapture", "TimeOfSecondaryCapture"),
)


def stated_zone(header: Dataset) -> tzinfo | None:
    """Return the time zone that an object states, or None if it states no valid one."""
    offset = str(header.get("TimezoneOffsetFromUTC") or "").strip()
    return datetime.strptime(offset, "%z").tzinfo if _OFFSET.fullmatch(offset) else None


def set_times(result: Dataset, source: Dataset, made_at: datetime | None = None) -> None:
    """Give a result its source's time zone, and its times of making in that zone. They default to now."""
    made_at = (made_at or datetime.now(UTC)).astimezone(stated_zone(source) or _local_zone_of_study(source))
    result.TimezoneOffsetFromUTC = f"{made_at:%z}"
    for date_keyword, time_keyword in _TIMES_OF_MAKING:
        if result.get(date_keyword):
            setattr(result, date_keyword, f"{made_at:%Y%m%d}")
            setattr(result, time_keyword, f"{made_at:%H%M%S.%f}")
    for equipment in result.get("ContributingEquipmentSequence") or ():
        if equipment.get("ManufacturerModelName") == "highdicom":
            equipment.ContributionDateTime = f"{made_at:%Y%m%d%H%M%S%z}"


def _local_zone_of_study(source: Dataset) -> tzinfo:
    """Return this machine's offset at the time of the study, which may lie in the other half of the year."""
    at = datetime.now().astimezone()
    with suppress(ValueError, TypeError, OverflowError):  # without a valid date, no offset can falsify it
        at = datetime.combine(
            DA(source.get("StudyDate")), TM(source.get("StudyTime")) or time(12)
        ).astimezone()
    return timezone(timedelta(minutes=(at.utcoffset() or timedelta()) // timedelta(minutes=1)))
