"""Notices which studies in a PACS have slides to fetch: recent ones often, and older ones in a slow sweep."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from plugin.config.watch import Watch
from plugin.peers.archive import Archive
from plugin.peers.listing import list_study, slide_series
from plugin.peers.peer import PeerError, RefusedError
from plugin.peers.search import (
    Studies,
    Study,
    studies_between,
    studies_with_empty_date,
    studies_without_date,
)
from plugin.store.exchange.watching import Interest, Watching, WatchRow

_logger = logging.getLogger(__name__)

_DAY, _WEEK = timedelta(days=1), timedelta(days=7)
REST_PER_WORK = 10  # a slow step keeps the PACS busy for at most one part in eleven


def _today() -> date:
    return datetime.now().astimezone().date()


@dataclass
class Poller:
    """Searches the watched PACS, and notes in the job store which studies are to be fetched.

    Each of `poll`, `sweep`, `look_for_rescans` and `list_backfill` is a step for a thread of its own. What
    the PACS will not list is noted as a problem, and holds back no other study.
    """

    watch: Watch
    watching: Watching
    open_archive: Callable[[], Archive]
    today: Callable[[], date] = _today
    problems: dict[str, list[str]] = field(default_factory=dict)  # by the step
    polled_at: float = field(default_factory=time.monotonic)
    _due_at: dict[str, float] = field(default_factory=dict)
    _rescans_at: date | None = None  # the next day to look at for rescans, going back
    _gaps: dict[date, list[str]] = field(default_factory=dict)  # the sweep's problems, by its span's last day
    _backfill_gaps: list[str] = field(default_factory=list)

    def poll(self) -> None:
        """Look for new instances in the studies of the last days, if that is due."""
        self._when_due("poll", self._poll)

    def sweep(self) -> None:
        """Look for new instances in the next span of older studies, if that is due."""
        self._when_due("sweep", self._sweep)

    def look_for_rescans(self) -> None:
        """Look for instances that have replaced as many others, if that is due."""
        self._when_due("rescans", self._look_for_rescans)

    def list_backfill(self) -> None:
        """Note the next week of the backfill's studies, if one is left."""
        self._when_due("backfill", self._list_backfill)

    def _when_due(self, name: str, look: Callable[[Archive, WatchRow], tuple[float, list[str]]]) -> None:
        """Take a step once its rest is over. `look` returns the next rest in seconds, and its problems."""
        if time.monotonic() < self._due_at.get(name, 0):
            return
        try:
            with closing(self.open_archive()) as archive:
                rest_s, problems = look(archive, self.watching.place(self.watch.source, self.today()))
        except PeerError as error:
            rest_s, problems = self.watch.poll_seconds, [str(error)]
        for problem in set(problems).difference(*list(self.problems.values())):
            _logger.warning("The watched PACS %s %s. Will try again", self.watch.source, problem)
        if problems:
            self.problems[name] = problems
        else:
            self.problems.pop(name, None)
        self._due_at[name] = time.monotonic() + rest_s

    def _poll(self, archive: Archive, place: WatchRow) -> tuple[float, list[str]]:
        """Look from where the last poll stood, however long ago that was, and at studies without a date."""
        today = self.today()
        since = place.polled_on - timedelta(days=self.watch.recent_days)
        studies = studies_between(archive, since, today + _DAY)  # the PACS may be in another time zone
        problems = self._note_all(archive, place, studies, studies_with_empty_date(archive))
        self.watching.advance(place.source, polled_on=today)
        self.polled_at = time.monotonic()
        return self.watch.poll_seconds, problems

    def _sweep(self, archive: Archive, place: WatchRow) -> tuple[float, list[str]]:
        """Look at one span of older studies. After the last, look for those that no date finds."""
        started_at, until = time.monotonic(), place.sweep_at or self.today() - _DAY
        since, is_last = self._span_ending(until)
        studies = studies_between(archive, since, until) if since <= until else Studies([], [])
        undated = studies_without_date(archive) if is_last else []
        covered_since = date.min if is_last else since
        self._gaps = {day: lines for day, lines in self._gaps.items() if not covered_since <= day <= until}
        self._gaps[until] = self._note_all(archive, place, studies, undated)
        self.watching.advance(place.source, sweep_at=None if is_last else since - _DAY)
        if is_first_look := since < place.known_since:
            self.watching.advance(place.source, known_since=since)
        if is_last and is_first_look:
            _logger.info("The watch has noted the older studies, back to %s", since)
        rest_s = 0 if is_first_look else REST_PER_WORK * (time.monotonic() - started_at)
        problems = [line for lines in self._gaps.values() for line in lines]
        return max(rest_s, self.watch.poll_seconds) if is_last else rest_s, problems

    def _look_for_rescans(self, archive: Archive, place: WatchRow) -> tuple[float, list[str]]:
        """List what the recent and the undated studies hold, and then the next span of older ones."""
        started_at, today = time.monotonic(), self.today()
        recent = today - timedelta(days=self.watch.recent_days)
        studies = studies_between(archive, recent, today + _DAY).found + studies_with_empty_date(archive)
        older, is_last = list[Study](), False
        while not older and not is_last:
            since, is_last = self._span_ending(until := self._rescans_at or recent - _DAY)
            older = studies_between(archive, since, until).found if since <= until else []
            self._rescans_at = None if is_last else since - _DAY
        older += studies_without_date(archive) if is_last else []
        problems = self._note_all(archive, place, Studies(studies, []), older, lists_all=True)
        return max(self.watch.poll_seconds, REST_PER_WORK * (time.monotonic() - started_at)), problems

    def _list_backfill(self, archive: Archive, place: WatchRow) -> tuple[float, list[str]]:
        """Note one week of the backfill, going back. Studies from the watch's first day on are routine."""
        if not (first := self.watch.backfill_since):
            return math.inf, []
        last = min(self.watch.backfill_until or date.max, place.started_on - _DAY)
        span = f"{first} {last}"
        until = place.backfill_at if place.backfill_span == span else last
        if not until or until < first:
            return math.inf, self._backfill_gaps
        since = max(until - _WEEK, first)
        studies = studies_between(archive, since, until)
        self._backfill_gaps += self._note_all(archive, place, studies, [], Interest.BACKFILL)
        self.watching.advance(place.source, backfill_span=span, backfill_at=since - _DAY)
        return 0, self._backfill_gaps

    def _span_ending(self, until: date) -> tuple[date, bool]:
        """Return the first day of a span of older studies, and whether it is the oldest span.

        A span is longer the further back it lies.
        """
        oldest = self._oldest_day
        since = max(until - max(_WEEK, (self.today() - until) // 8), oldest)
        return since, since <= oldest

    @property
    def _oldest_day(self) -> date:
        """Return the day at which the sweep ends, and at which it notes the studies without a date."""
        return self.today() - timedelta(days=self.watch.look_back_days)

    def _note_all(
        self,
        archive: Archive,
        place: WatchRow,
        studies: Studies,
        more: Sequence[Study],
        least: Interest = Interest.NONE,
        lists_all: bool = False,
    ) -> list[str]:
        """Note each study, and return the problems of their search and of their listing."""
        problems = list(studies.problems)
        for study in dict.fromkeys((*studies.found, *more)):
            try:
                self._note(archive, place, study, least, lists_all)
            except RefusedError as error:
                problems.append(str(error))
        return list(dict.fromkeys(problems))

    def _note(
        self, archive: Archive, place: WatchRow, study: Study, least: Interest, lists_all: bool
    ) -> None:
        """Note a study that is new or has changed, with at least this interest in it.

        Only with `lists_all` is a study looked into whose count of instances is as it was.
        """
        known = self.watching.study(place.source, study.uid)
        if known and study.instance_count and known.instance_count == study.instance_count:
            if known.interest != Interest.NONE:
                is_waiting = known.due_at is not None
                if (
                    not lists_all
                    or is_waiting
                    or known.listing_digest == list_study(archive, study.uid).digest
                ):
                    return
            elif least == Interest.NONE and not lists_all:
                return
        interest, old_series = Interest.ROUTINE, list[str]()
        is_first_look = not known and (study.day or self._oldest_day) < place.known_since
        if is_first_look or (known and known.interest != Interest.ROUTINE):
            series = slide_series(archive, study.uid)
            days = {uid: day or study.day for uid, day in series.items()}
            old = [uid for uid, day in days.items() if day and day < place.started_on]
            old_series = known.old_series if known else old
            interest = least if series.keys() <= set(old_series) else Interest.ROUTINE
            if (
                known
                and interest == known.interest == Interest.NONE
                and known.instance_count == study.instance_count
            ):
                return
        self.watching.note(place.source, study.uid, study.instance_count, interest, old_series)
