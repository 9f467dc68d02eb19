"""Lists the slides of a study in a PACS, and checks the list against the study's own counts."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from pydicom import Dataset
from pydicom.uid import VLWholeSlideMicroscopyImageStorage

from dicom_io.read.instance import Instance
from models.base.errors import NotAssessableError
from models.slide.levels import grading_spacing
from plugin.peers.archive import (
    SLIDE_MODALITY,
    Answer,
    Archive,
    InstanceUids,
    QueryLevel,
    ask,
    count_of,
    day_of,
    text_of,
)
from plugin.peers.peer import RefusedError

_SERIES_COUNT, _INSTANCE_COUNT = "NumberOfStudyRelatedSeries", "NumberOfStudyRelatedInstances"
_SERIES_INSTANCE_COUNT = "NumberOfSeriesRelatedInstances"
_SAME_LEVEL = 0.95  # of the spacing
_ADVICE = "raise its limit on the number of matches"


@dataclass
class Listing:
    """The slides of one study, as far as the PACS lists them."""

    slides: dict[str, list[InstanceUids]] = field(default_factory=dict)  # by series, the smallest first
    problems: list[str] = field(default_factory=list)  # why there may be more; each follows the address

    @property
    def digest(self) -> str:
        """Return a digest that changes whenever an instance is added or replaced."""
        sop_uids = sorted(uids.sop for instances in self.slides.values() for uids in instances)
        return hashlib.sha256(" ".join(sop_uids).encode()).hexdigest()[:16]


def list_study(archive: Archive, study_uid: str) -> Listing:
    """Return a study's slides with their instances. A slide that is listed only in part is left out."""
    # The counts are asked for first, so that what arrives meanwhile cannot make the list seem short.
    keys = {"StudyInstanceUID": _valid(study_uid), _SERIES_COUNT: "", _INSTANCE_COUNT: ""}
    studies = ask(archive, QueryLevel.STUDY, keys).matches
    study = next((match for match in studies if text_of(match, "StudyInstanceUID") == study_uid), Dataset())
    series, refusal = _series(archive, study_uid, SLIDE_MODALITY)
    listing, instance_count = Listing(), 0
    for match in series:
        series_uid, told = text_of(match, "SeriesInstanceUID"), count_of(match, _SERIES_INSTANCE_COUNT) or 0
        if told and not _is_slide(match):
            instance_count += told
            continue
        instances, problem = _instances(archive, study_uid, series_uid)
        instance_count += max(told, len(instances))
        if not problem and len(instances) < told:
            problem = f"lists only {len(instances)} of a slide's {told} instances: {_ADVICE}"
        if _is_slide(match) and problem:
            listing.problems.append(problem)
        elif _is_slide(match):
            listing.slides[series_uid] = [
                InstanceUids(study_uid, series_uid, text_of(instance, "SOPInstanceUID"))
                for instance in sorted(instances, key=lambda it: count_of(it, "NumberOfFrames") or 0)
                if text_of(instance, "SOPClassUID") in ("", VLWholeSlideMicroscopyImageStorage)
            ]
    counts = ("series", len(series), _SERIES_COUNT), ("instances", instance_count, _INSTANCE_COUNT)
    shortfalls = [
        f"lists only {listed} of a study's {total} {what}: {_ADVICE}"
        for what, listed, keyword in counts
        if listed < (total := count_of(study, keyword) or 0)
    ]
    if refusal:
        listing.problems.append(refusal)
    # The rest may be results. They are if the PACS gives a longer list of all series, for then it cut none.
    elif shortfalls and not _has_other_series(archive, study_uid, series):
        listing.problems.append(shortfalls[0])
    return listing


def slide_series(archive: Archive, study_uid: str) -> dict[str, date | None]:
    """Return the date of each slide that the PACS lists for a study, by series. The list is unchecked."""
    series, refusal = _series(archive, study_uid, SLIDE_MODALITY)
    if refusal and not series:
        raise RefusedError(refusal)
    return {text_of(it, "SeriesInstanceUID"): day_of(it, "SeriesDate") for it in series if _is_slide(it)}


def finer_than_graded(archive: Archive, study_uid: str, series_uid: str) -> set[str] | None:
    """Return the instances of the pyramid levels that grading does not read, or None if that is not told."""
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


def _has_other_series(archive: Archive, study_uid: str, series: list[Dataset]) -> bool:
    """Tell whether a search for all of a study's series gives more than these, and no further slide."""
    known = {text_of(match, "SeriesInstanceUID") for match in series}
    every = _series(archive, study_uid, "").matches
    others = [match for match in every if text_of(match, "SeriesInstanceUID") not in known]
    return len(every) > len(series) and SLIDE_MODALITY not in (text_of(it, "Modality") for it in others)


def _series(archive: Archive, study_uid: str, modality: str) -> Answer:
    """Search for a study's series. A PACS may ignore the modality, and an empty one matches all."""
    keys = dict.fromkeys(("SeriesInstanceUID", "SeriesDate", _SERIES_INSTANCE_COUNT), "")
    keys |= {"StudyInstanceUID": _valid(study_uid), "Modality": modality}
    return _distinct(ask(archive, QueryLevel.SERIES, keys), "SeriesInstanceUID")


def _instances(archive: Archive, study_uid: str, series_uid: str) -> Answer:
    """Search for the instances of a series."""
    keys = dict.fromkeys(("SOPInstanceUID", "SOPClassUID", "NumberOfFrames"), "")
    keys |= {"StudyInstanceUID": study_uid, "SeriesInstanceUID": series_uid}
    return _distinct(ask(archive, QueryLevel.IMAGE, keys), "SOPInstanceUID")


def _distinct(answer: Answer, keyword: str) -> Answer:
    """Return the answer with each UID once. Pages may overlap, and a repeat must not make up for a gap."""
    try:
        by_uid = {_valid(text_of(match, keyword)): match for match in answer.matches}
    except RefusedError as error:
        return Answer([], str(error))
    return Answer(list(by_uid.values()), answer.refusal)


def _is_slide(series: Dataset) -> bool:
    return text_of(series, "Modality") in ("", SLIDE_MODALITY)


def is_valid_uid(uid: str) -> bool:
    """Tell whether a UID is fit for a URL and a file's name."""
    return bool(re.fullmatch(r"[0-9][0-9.]{0,63}", uid))


def _valid(uid: str) -> str:
    """Return a UID if it is valid, and raise RefusedError if not."""
    if not is_valid_uid(uid):
        raise RefusedError("gave a search result without a valid UID")
    return uid
