"""Finds slides in a PACS. Every answer is checked, since a PACS may ignore a key that it does not know."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from pydicom import Dataset
from pydicom.uid import VLWholeSlideMicroscopyImageStorage

from dicom_io.read.instance import Instance
from models.base.errors import NotAssessableError
from models.slide.levels import grading_spacing
from plugin.peers.archive import Archive, InstanceUids, QueryLevel
from plugin.peers.peer import RefusedError

_STUDY_KEYS = dict.fromkeys(
    ("StudyInstanceUID", "StudyDate", "AccessionNumber", "PatientID", "NumberOfStudyRelatedInstances"), ""
)
_SLIDE_MODALITY = "SM"
_SAME_LEVEL = 0.95  # of the spacing


class Study(NamedTuple):
    uid: str
    day: date | None
    instance_count: int | None  # of any kind, if the PACS tells it


def studies_with_accession(archive: Archive, accession: str, since: date, until: date) -> list[Study]:
    """With exactly this number: the PACS takes * and ? for wildcards."""
    matches = archive.find(QueryLevel.STUDY, _STUDY_KEYS | {"AccessionNumber": accession})
    matches = [match for match in matches if _text(match, "AccessionNumber") == accession]
    if (since, until) != (date.min, date.max):
        matches = [match for match in matches if _is_dated(match, since, until)]
    if len({_text(match, "PatientID") for match in matches}) > 1:
        raise RefusedError("has that accession number for more than one patient")
    return _studies(matches)


def studies_between(archive: Archive, since: date, until: date) -> Iterator[Study]:
    """By study date. A PACS may cut an answer short without a word, so a span is halved down to days."""
    since = max(since, date(1900, 1, 1))
    keys = {"StudyDate": f"{since:%Y%m%d}-{until:%Y%m%d}", "ModalitiesInStudy": _SLIDE_MODALITY}
    try:
        matches = archive.find(QueryLevel.STUDY, _STUDY_KEYS | keys)
    except RefusedError:
        if since >= until:
            raise
    else:
        dated = [match for match in matches if _is_dated(match, since, until)]
        if since >= until or not dated or len(matches) == 1:
            yield from _studies(dated)
            return
    middle = since + (until - since) // 2
    yield from studies_between(archive, since, middle)
    yield from studies_between(archive, middle + timedelta(days=1), until)


def slide_series(archive: Archive, study_uid: str) -> dict[str, date | None]:
    """With the date of each."""
    keys = {"StudyInstanceUID": _valid(study_uid), "Modality": _SLIDE_MODALITY}
    keys |= dict.fromkeys(("SeriesInstanceUID", "SeriesDate"), "")
    matches = archive.find(QueryLevel.SERIES, keys)
    slides = (match for match in matches if _text(match, "Modality") in ("", _SLIDE_MODALITY))
    return {_valid(_text(match, "SeriesInstanceUID")): _day(match, "SeriesDate") for match in slides}


def slide_instances(archive: Archive, study_uid: str, series_uid: str) -> list[InstanceUids]:
    """The smallest first, if the PACS tells their frames."""
    keys = dict.fromkeys(("SOPInstanceUID", "SOPClassUID", "NumberOfFrames"), "")
    matches = archive.find(
        QueryLevel.IMAGE, keys | {"StudyInstanceUID": study_uid, "SeriesInstanceUID": series_uid}
    )
    slides = [
        match for match in matches if _text(match, "SOPClassUID") in ("", VLWholeSlideMicroscopyImageStorage)
    ]
    slides.sort(key=lambda match: _count(match, "NumberOfFrames") or 0)
    sop_uids = dict.fromkeys(_valid(_text(match, "SOPInstanceUID")) for match in slides)
    return [InstanceUids(study_uid, series_uid, sop_uid) for sop_uid in sop_uids]


def finer_than_graded(archive: Archive, study_uid: str, series_uid: str) -> set[str] | None:
    """The instances of the pyramid levels that grading does not read. None if the PACS does not tell."""
    try:
        instances = [Instance(Path(), header, False) for header in archive.headers(study_uid, series_uid)]
    except RefusedError:
        return None
    spacings = {
        instance.sop_uid: instance.spacing
        for instance in instances
        if instance.flavour == "VOLUME" and instance.spacing
    }
    if not spacings:
        return None
    with suppress(NotAssessableError):
        finest_um = _SAME_LEVEL * grading_spacing(list(spacings.values())).coarser_um
        return {sop_uid for sop_uid, spacing in spacings.items() if spacing.coarser_um < finest_um}
    return set()


def _studies(matches: Sequence[Dataset]) -> list[Study]:
    by_uid = {_text(match, "StudyInstanceUID"): match for match in matches}
    return [
        Study(uid, _day(match, "StudyDate"), _count(match, "NumberOfStudyRelatedInstances"))
        for uid, match in by_uid.items()
    ]


def _is_dated(match: Dataset, since: date, until: date) -> bool:
    return (day := _day(match, "StudyDate")) is not None and since <= day <= until


def _day(match: Dataset, keyword: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(_text(match, keyword).replace(".", ""))
    return None


def _text(match: Dataset, keyword: str) -> str:
    return str(match.get(keyword) or "").strip()


def _count(match: Dataset, keyword: str) -> int | None:
    with suppress(ValueError):
        return int(_text(match, keyword))
    return None


def _valid(uid: str) -> str:
    """It goes into a URL and a file's name."""
    if not re.fullmatch(r"[0-9][0-9.]{0,63}", uid):
        raise RefusedError("gave a search result without a valid UID")
    return uid
