"""Fetches the slides of the studies that the poller has noted. The backfill gets only idle time."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from dicom_io.read.instance import DamagedFileError, Instance, NotASlideError
from dicom_io.services import StoreStatus
from plugin.config.settings import Rules
from plugin.config.watch import Watch
from plugin.peers.archive import Archive, Inbox, InstanceUids
from plugin.peers.listing import finer_than_graded, list_study
from plugin.peers.peer import PeerError, RefusedError
from plugin.pipeline.rules import why_skipped
from plugin.receive.intake import Intake
from plugin.receive.transfers import IncomingFile, Transfers
from plugin.store.exchange.watching import Interest, WatchedStudyRow
from plugin.store.schema import State
from plugin.store.store import JobStore

_logger = logging.getLogger(__name__)

_LONGEST_WAIT_S, _LONGEST_WAIT_AFTER_REFUSAL_S = 300, 6 * 3600


@dataclass
class _Spool:
    """The watch's inbox.

    It takes the instance that was asked for, unless that shows its slide to be unwanted.
    """

    intake: Intake
    transfers: Transfers
    awaited: InstanceUids | None = None
    rules: Rules = field(default_factory=Rules)
    skipped_by: str | None = None

    def new_file(self) -> IncomingFile:
        """Return a file to receive an instance into."""
        return self.transfers.new_file()

    def take(self, path: Path) -> int:
        """Store the awaited instance, or note the rule that skips it, and return a C-STORE status."""
        with closing(self.transfers.at(path)) as file:
            try:
                instance = Instance.read(path)
            except OSError:
                return StoreStatus.OUT_OF_RESOURCES
            except (NotASlideError, DamagedFileError):
                return StoreStatus.OUT_OF_RESOURCES if file.is_dropped else StoreStatus.CANNOT_UNDERSTAND
            if InstanceUids(*instance.key, instance.sop_uid) != self.awaited:
                return StoreStatus.DOES_NOT_MATCH
            if skip := why_skipped([instance], self.rules):
                self.skipped_by = skip.rule
                return StoreStatus.SUCCESS
            return self.intake.take(file).status


@dataclass
class Fetcher:
    """Retrieves from the watched PACS, one study at a time."""

    watch: Watch
    store: JobStore
    intake: Intake
    transfers: Transfers
    open_archive: Callable[[Inbox], Archive]
    is_accepting: Callable[[], bool]

    def step(self) -> None:
        """Fetch the study that has been due longest, a routine one before any of the backfill."""
        watching = self.store.watching
        study = watching.next_due(self.watch.source, Interest.ROUTINE)
        if not study and self.has_room_for_backfill and self._is_idle():
            study = watching.next_due(self.watch.source, Interest.BACKFILL)
        if not study or not self.is_accepting():
            return
        spool = _Spool(self.intake, self.transfers)
        try:
            with closing(self.open_archive(spool)) as archive:
                if self._fetch_study(archive, spool, study):
                    watching.finish(study)
        except PeerError as error:
            _logger.warning("The watched PACS %s %s. Will try again", self.watch.source, error)
            is_refusal = isinstance(error, RefusedError)
            watching.finish(
                study, str(error), _LONGEST_WAIT_AFTER_REFUSAL_S if is_refusal else _LONGEST_WAIT_S
            )
            if not is_refusal:
                time.sleep(min(self.watch.poll_seconds, 5))  # the next study would fare no better

    @property
    def has_room_for_backfill(self) -> bool:
        """Tell whether `backfill_free_gb` is free beyond `min_free_gb`."""
        return self.intake.folder.has_free(self.intake.settings.min_free_gb + self.watch.backfill_free_gb)

    def _is_idle(self) -> bool:
        """Tell whether no slide is arriving or queued.

        A routine slide then waits behind two of the backfill at most.
        """
        counts = self.store.jobs.counts()
        return not counts[State.RECEIVING] and not counts[State.QUEUED] and self.transfers.are_idle

    def _fetch_study(self, archive: Archive, spool: _Spool, study: WatchedStudyRow) -> bool:
        """Fetch what the node lacks of a study, and tell whether it has gone through all of it.

        What the PACS refuses or leaves unlisted holds back no other slide. It keeps the case partial, and is
        raised as RefusedError at the end.
        """
        listing = list_study(archive, study.study_uid)
        self.store.watching.note_listing(study, listing.digest)
        problems = list(listing.problems)
        missing = {
            series_uid: lacking
            for series_uid, instances in listing.slides.items()
            if series_uid not in study.settled
            and (lacking := self._missing(archive, study, series_uid, instances))
        }
        awaited, lacks_more = set(missing), bool(problems)
        try:
            for done, (series_uid, instances) in enumerate(missing.items(), 1):
                is_taken = False
                try:
                    is_taken = self._fetch_slide(archive, spool, study, instances)
                    awaited.remove(series_uid)
                except RefusedError as error:
                    problems.append(str(error))
                    lacks_more |= bool(self.store.inventory.ever_received(study.study_uid, series_uid))
                self.store.watching.expect(study, awaited, lacks_more)
                yields_turn = is_taken and study.interest == Interest.BACKFILL
                if done < len(missing) and (yields_turn or not self.is_accepting()):
                    return False
        finally:
            self.store.watching.expect(study, awaited, lacks_more)
        if problems:
            raise RefusedError(problems[0])
        return True

    def _missing(
        self, archive: Archive, study: WatchedStudyRow, series_uid: str, listed: list[InstanceUids]
    ) -> list[InstanceUids]:
        """Return those of a slide's listed instances that the node wants and has never had."""
        received = self.store.inventory.ever_received(study.study_uid, series_uid)
        if not received <= set(study.settled):  # noted apart, so that a slide that is deleted here stays so
            self.store.watching.settle(study, received)
        had = received | set(study.settled)
        missing = [uids for uids in listed if uids.sop not in had]
        if missing and self.watch.skip_finer_levels:
            finer = finer_than_graded(archive, study.study_uid, series_uid) or ()
            return [uids for uids in missing if uids.sop not in finer]
        return missing

    def _fetch_slide(
        self, archive: Archive, spool: _Spool, study: WatchedStudyRow, instances: list[InstanceUids]
    ) -> bool:
        """Retrieve a slide's instances, and tell whether any went into the spool.

        The rules are tried on the first and smallest instance. A refusal is raised once all have been tried.
        """
        spool.skipped_by, refusals = None, []
        for uids in instances:
            is_first = not self.store.inventory.ever_received(uids.study, uids.series)
            spool.awaited, spool.rules = uids, self.intake.settings.rules if is_first else Rules()
            if is_first and study.interest == Interest.BACKFILL and not self.watch.deliver_backfill:
                self.store.backfill.add(uids.study, uids.series)
            try:
                archive.retrieve(uids)
                if spool.skipped_by:
                    _logger.info("Left a slide in the PACS, by %s", spool.skipped_by)
                    self.store.watching.settle(study, [uids.series])
                    return False
                if uids.sop not in self.store.inventory.ever_received(uids.study, uids.series):
                    raise RefusedError("sent something that the node could not take")
                self.store.watching.settle(study, [uids.sop])
            except RefusedError as error:
                refusals.append(error)
        if refusals:
            raise refusals[0]
        return bool(instances)
