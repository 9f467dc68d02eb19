"""Notices which studies in a PACS have slides to fetch: recent ones often, and older ones in a slow sweep."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from plugin.config.watch import Watch
from plugin.peers import search
from plugin.peers.archive import Archive
from plugin.peers.peer import PeerError, RefusedError
from plugin.store.exchange.watching import Interest, Watching, WatchRow

_logger = logging.getLogger(__name__)

_DAY, _WEEK = timedelta(days=1), timedelta(days=7)
_REST_PER_WORK = 10  # the sweep keeps the PACS busy for at most one part in eleven


def _today() -> date:
    return datetime.now().astimezone().date()


@dataclass
class Poller:
    """Each of `poll`, `sweep` and `list_backfill` is a step for a thread of its own."""

    watch: Watch
    watching: Watching
    open_archive: Callable[[], Archive]
    today: Callable[[], date] = _today
    problems: dict[str, str] = field(default_factory=dict)  # by the step
    polled_at: float = field(default_factory=time.time)
    _due_at: dict[str, float] = field(default_factory=dict)

    def poll(self) -> None:
        self._when_due("poll", self._poll)

    def sweep(self) -> None:
        self._when_due("sweep", self._sweep)

    def list_backfill(self) -> None:
        self._when_due("backfill", self._list_backfill)

    def _when_due(self, name: str, look: Callable[[Archive, WatchRow], float]) -> None:
        if time.monotonic() < self._due_at.get(name, 0):
            return
        try:
            with closing(self.open_archive()) as archive:
                rest_s = look(archive, self.watching.place(self.watch.source, self.today()))
            self.problems.pop(name, None)
        except PeerError as error:
            if str(error) not in self.problems.values():
                _logger.warning("The watched PACS %s %s. Will try again", self.watch.source, error)
            self.problems[name], rest_s = str(error), self.watch.poll_seconds
        self._due_at[name] = time.monotonic() + rest_s

    def _poll(self, archive: Archive, place: WatchRow) -> float:
        """From where the last one stood, however long ago that was."""
        today = self.today()
        since = min(place.polled_on, today) - timedelta(days=self.watch.recent_days)
        self._look(archive, place, since, today + _DAY)  # the PACS may be in another time zone
        self.watching.advance(place.source, polled_on=today)
        self.polled_at = time.time()
        return self.watch.poll_seconds

    def _sweep(self, archive: Archive, place: WatchRow) -> float:
        """One span, which is longer the further back it lies."""
        today, started_at = self.today(), time.monotonic()
        oldest = today - timedelta(days=self.watch.look_back_days)
        until = place.sweep_at or today - _DAY
        since = max(until - max(_WEEK, (today - until) // 8), oldest)
        try:
            if since <= until:
                self._look(archive, place, since, until)
        except RefusedError as error:  # one day that cannot be listed must not end the sweep
            if since < place.known_since:
                raise
            _logger.warning("From %s to %s, the watched PACS %s", since, until, error)
        is_last = since <= oldest
        self.watching.advance(
            place.source,
            sweep_at=None if is_last else since - _DAY,
            known_since=min(place.known_since, since),
        )
        if is_last and since < place.known_since:
            _logger.info("The watch has noted the older studies, back to %s", since)
        rest_s = 0 if since < place.known_since else _REST_PER_WORK * (time.monotonic() - started_at)
        return max(rest_s, self.watch.poll_seconds) if is_last else rest_s

    def _list_backfill(self, archive: Archive, place: WatchRow) -> float:
        """A week at a time, going back. Studies from the watch's first day on are routine."""
        if not (first := self.watch.backfill_since):
            return math.inf
        last = min(self.watch.backfill_until or date.max, place.started_on - _DAY)
        span = f"{first} {last}"
        until = place.backfill_at if place.backfill_span == span else last
        if not until or until < first:
            return math.inf
        since = max(until - _WEEK, first)
        for study in search.studies_between(archive, since, until):
            self._see(archive, place, study, Interest.BACKFILL)
        self.watching.advance(place.source, backfill_span=span, backfill_at=since - _DAY)
        return 0

    def _look(self, archive: Archive, place: WatchRow, since: date, until: date) -> None:
        refusals = []
        for study in search.studies_between(archive, since, until):
            try:
                self._see(archive, place, study, Interest.NONE)
            except RefusedError as error:
                refusals.append(error)
        if refusals:
            raise refusals[0]

    def _see(self, archive: Archive, place: WatchRow, study: search.Study, least: Interest) -> None:
        known = self.watching.study(place.source, study.uid)
        is_unchanged = known and study.instance_count and known.instance_count == study.instance_count
        if known and is_unchanged and (least == Interest.NONE or known.interest != Interest.NONE):
            return
        interest, old_series = Interest.ROUTINE, list[str]()
        is_first_look = not known and study.day and study.day < place.known_since
        if is_first_look or (known and known.interest != Interest.ROUTINE):
            series = search.slide_series(archive, study.uid)
            old_series = (
                known.old_series
                if known
                else [uid for uid, day in series.items() if not day or day < place.started_on]
            )
            interest = least if series.keys() <= set(old_series) else Interest.ROUTINE
        self.watching.note(place.source, study.uid, study.instance_count, interest, old_series)
