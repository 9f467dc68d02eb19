"""Finds the studies in a PACS that have slides, however few matches it gives for one search.

A PACS may cut an answer short with an error, or without a word. An answer is therefore taken for whole only
if the same PACS has given a longer one. Otherwise the search is split: by date, by time of day, and at last
by the final digits of the accession number.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from string import digits
from typing import NamedTuple

from pydicom import Dataset

from plugin.peers.archive import SLIDE_MODALITY, Archive, QueryLevel, ask, count_of, day_of, text_of
from plugin.peers.peer import RefusedError

_KEYS = dict.fromkeys(("StudyInstanceUID", "StudyDate", "StudyTime", "AccessionNumber", "PatientID"), "")
_KEYS["NumberOfStudyRelatedInstances"] = ""
_SLIDES = {"ModalitiesInStudy": SLIDE_MODALITY}
_EARLIEST, _DAY_S = date(1900, 1, 1), 86400
_LONGEST_ENDING = 3
_MOST_SEARCHES_OF_A_DAY = 500


class Study(NamedTuple):
    """A study as a search has found it."""

    uid: str
    day: date | None
    instance_count: int | None  # of any kind, if the PACS tells it
    accession: str


class Studies(NamedTuple):
    """The studies that were found, and why there may be more. Each problem follows the PACS's address."""

    found: list[Study]
    problems: list[str]


def studies_between(archive: Archive, since: date, until: date) -> Studies:
    """Return the studies of these dates. Some archives add those without a date, and they are kept.

    It raises RefusedError only if the PACS refuses any such search. One day that it refuses is a problem.
    """
    search, span = _Search(archive, _SLIDES), _Span(max(since, _EARLIEST), until)
    search.collect(span)
    studies = search.studies()
    if studies.problems and not studies.found and search.refuses_even_nothing(span):
        raise RefusedError(studies.problems[0])
    return studies


def studies_with_accession(archive: Archive, accession: str, since: date, until: date) -> Studies:
    """Return the studies of these dates with exactly this number: a PACS takes * and ? for wildcards."""
    search = _Search(archive, {"AccessionNumber": accession})
    search.collect(_Span())
    if (since, until) != (date.min, date.max):
        days = {uid: day_of(match, "StudyDate") for uid, match in search.matches.items()}
        search.matches = {
            uid: search.matches[uid] for uid, day in days.items() if day and since <= day <= until
        }
    if len({text_of(match, "PatientID") for match in search.matches.values()}) > 1:
        raise RefusedError("has that accession number for more than one patient")
    return search.studies()


def studies_with_empty_date(archive: Archive) -> list[Study]:
    """Return the undated studies that a PACS sorts before every date, as Orthanc does. That is one search."""
    answer = ask(archive, QueryLevel.STUDY, _KEYS | _SLIDES | {"StudyDate": f"-{_EARLIEST:%Y%m%d}"})
    return [_study(match) for match in answer.matches if _is_undated(match)]


def studies_without_date(archive: Archive) -> list[Study]:
    """Return the undated studies among all that the PACS will list. DICOM has no search for just those."""
    search = _Search(archive, _SLIDES, wants_undated=True)
    search.collect(_Span())
    return search.studies().found


class _Span(NamedTuple):
    """A part of the archive that one search can ask for."""

    since: date = _EARLIEST
    until: date = date.max
    start_s: int = 0  # of the day
    end_s: int = _DAY_S
    ending: str = ""  # of the accession number

    @property
    def keys(self) -> dict[str, str]:
        """Return the matching keys. Times are open at midnight, since some archives compare them as text."""
        keys = {"AccessionNumber": f"*{self.ending}"} if self.ending else {}
        if (self.since, self.until) != (_EARLIEST, date.max):
            keys["StudyDate"] = f"{self.since:%Y%m%d}-{self.until:%Y%m%d}"
        if (self.start_s, self.end_s) != (0, _DAY_S):
            keys["StudyTime"] = "-".join(_time(s) if s % _DAY_S else "" for s in (self.start_s, self.end_s))
        return keys

    def holds(self, match: Dataset) -> bool:
        """Tell whether a match belongs here. An empty date or time matches any (PS3.4 C.2.2.1.2)."""
        day, hour = day_of(match, "StudyDate"), text_of(match, "StudyTime")[:2]
        return (
            (not day or self.since <= day <= self.until)
            and (not hour or _time(self.start_s)[:2] <= hour <= _time(self.end_s)[:2])
            and text_of(match, "AccessionNumber").endswith(self.ending)
        )

    def by_date(self) -> list["_Span"]:
        """Return the earlier and the later half of its days."""
        middle = self.since + (self.until - self.since) // 2
        return [self._replace(until=middle), self._replace(since=middle + timedelta(days=1))]

    def by_time(self) -> list["_Span"]:
        """Return the two halves of its time. They overlap, so that no fraction of a second lies between."""
        middle_s = (self.start_s + self.end_s) // 2
        return [self._replace(end_s=middle_s), self._replace(start_s=middle_s)]

    def by_ending(self) -> list["_Span"]:
        """Return a part for each digit that can stand before its ending."""
        return [self._replace(ending=digit + self.ending) for digit in digits]


@dataclass
class _Search:
    """One search for studies, with all the narrower ones that it is split into."""

    archive: Archive
    keys: Mapping[str, str]
    wants_undated: bool = False
    matches: dict[str, Dataset] = field(default_factory=dict)  # by the study's UID
    _problems: list[str] = field(default_factory=list)
    _longest: int = 0  # of the answers so far, so the archive's limit is no lower
    _limit: int | None = None  # the length of an answer that has turned out to be cut short
    _searches: Counter[tuple[date, date]] = field(default_factory=Counter)

    def studies(self) -> Studies:
        """Return what has been collected."""
        return Studies(list(map(_study, self.matches.values())), list(dict.fromkeys(self._problems)))

    def collect(self, span: _Span) -> set[str]:
        """Search a span, and its parts if the answer may be cut short. Return the studies' UIDs."""
        answer, refusal = ask(self.archive, QueryLevel.STUDY, {**_KEYS, **self.keys, **span.keys})
        self._searches[span.since, span.until] += 1
        self._longest = max(self._longest, len(answer))
        held = {text_of(match, "StudyInstanceUID"): match for match in answer if self._holds(span, match)}
        self.matches |= {uid: it for uid, it in held.items() if not self.wants_undated or _is_undated(it)}
        if not refusal and (len(answer) < max(self._longest, 2) or not held):
            return set(held)
        found, is_covered, undecided = set(held), False, len(self._problems)
        for parts in self._splits(span, answer):
            in_parts = set[str]().union(*map(self.collect, parts))
            found |= in_parts
            if is_covered := in_parts >= held.keys() and bool(in_parts):
                break
        if len(found) > len(held) and not refusal:
            self._limit = len(answer)
        is_explained = is_covered or len(self._problems) > undecided
        if not is_explained and (refusal or len(answer) == self._limit):
            cause = refusal or "cuts its answers short: raise its limit on the number of matches"
            self._problems.append(f"{cause} (studies of {span.since})" if span.since == span.until else cause)
        return found

    def _holds(self, span: _Span, match: Dataset) -> bool:
        """Tell whether a match is what was asked for, since a PACS may ignore a key that it does not know."""
        accession = self.keys.get("AccessionNumber")
        return span.holds(match) and accession in (None, text_of(match, "AccessionNumber"))

    def _splits(self, span: _Span, answer: Sequence[Dataset]) -> Iterator[list[_Span]]:
        """Yield the ways to split a span that can shorten its answer, the best first."""
        if not answer and self.refuses_even_nothing(span):
            return

        def tells(keyword: str) -> bool:
            return not answer or any(text_of(match, keyword) for match in answer if span.holds(match))

        if span.since < span.until and not self.wants_undated:
            if tells("StudyDate"):
                yield span.by_date()
            return
        is_ignored = not all(map(span.holds, answer))
        if is_ignored or self._searches[span.since, span.until] > _MOST_SEARCHES_OF_A_DAY:
            return
        if span.end_s - span.start_s > 1 and tells("StudyTime") and not (span.ending or self.wants_undated):
            yield span.by_time()
        if len(span.ending) < _LONGEST_ENDING and "AccessionNumber" not in self.keys:
            yield span.by_ending()

    def refuses_even_nothing(self, span: _Span) -> bool:
        """Tell whether the same search is refused for an empty day, so that no limit is the cause."""
        keys = {**_KEYS, **self.keys, **span._replace(since=_EARLIEST, until=_EARLIEST).keys}
        return bool(ask(self.archive, QueryLevel.STUDY, keys).refusal)


def _study(match: Dataset) -> Study:
    return Study(
        text_of(match, "StudyInstanceUID"),
        day_of(match, "StudyDate"),
        count_of(match, "NumberOfStudyRelatedInstances"),
        text_of(match, "AccessionNumber"),
    )


def _is_undated(match: Dataset) -> bool:
    """Tell whether no search by date can find this study."""
    return (day_of(match, "StudyDate") or date.min) < _EARLIEST


def _time(seconds: int) -> str:
    """Return a time of day as DICOM writes it."""
    return f"{seconds // 3600:02}{seconds // 60 % 60:02}{seconds % 60:02}"
