"""Tells whether a slide that came now would be stored, analysed and delivered, and if not, why.

/healthz, /metrics and the pages all show the one list of `Health.diagnose`. Only a problem's `detail` may
name a patient or a slide, and only the pages show that.
"""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from sqlalchemy.exc import DatabaseError

from models.base.errors import GleasonError
from models.quality.drift import Drift
from plugin.config.process import kind_of
from plugin.config.settings import Settings
from plugin.operate.certificates import Validity, certificate_files
from plugin.peers.connect import peer_for
from plugin.peers.peer import RefusedError
from plugin.pipeline.dispatcher import Dispatcher
from plugin.pipeline.table_feeds import TableFeed
from plugin.receive.commitment import Committer
from plugin.receive.watch.watcher import Watcher
from plugin.store.folder.consistency import FolderGuard
from plugin.store.store import JobStore

_logger = logging.getLogger(__name__)

_MOST_ROWS_NAMED = 20
_PING_INTERVAL_S, _PING_INTERVAL_IN_DOUBT_S = 30, 5
_WORKER_START_S = 120  # on a busy machine
_COMMITMENT_PATIENCE_S = 300


class Verdict(StrEnum):
    """The status of /healthz, from the best to the worst."""

    OK = auto()
    DEGRADED = auto()  # slides are stored and analysed, but something waits or soon will
    UNAVAILABLE = auto()  # a slide would not be stored, or not analysed


class Cause(StrEnum):
    """The kind of a problem, as /metrics labels it."""

    STOPPING = auto()
    DATA_FOLDER = auto()
    DISK = auto()
    JOB_STORE = auto()
    CERTIFICATE = auto()
    SCHEDULER = auto()
    WORKERS = auto()
    MODEL = auto()
    SLIDE_FILES = auto()
    FAILING_STEP = auto()
    ORDERS = auto()
    DIAGNOSES = auto()
    WATCH = auto()
    DESTINATION = auto()
    PARKED = auto()
    NO_DESTINATION = auto()
    COMMITMENT = auto()
    UPGRADE = auto()
    SUMMARY = auto()
    DRIFT = auto()


class Problem(NamedTuple):
    """Something that is wrong with the node. One whose verdict is OK holds up no new slide."""

    cause: Cause
    verdict: Verdict
    text: str
    detail: str = ""  # for those who are logged in, in place of the text


class Contact(NamedTuple):
    """This is the outcome of the last test of a destination."""

    at: float
    is_reachable: bool
    words: str  # they follow its address


def verdict_of(problems: list[Problem]) -> Verdict:
    """Return the worst verdict among these problems."""
    return max((problem.verdict for problem in problems), key=list(Verdict).index, default=Verdict.OK)


@dataclass(eq=False)
class Health:
    """The state of a running node's parts. Any thread may ask it."""

    settings: Settings
    guard: FolderGuard
    store: JobStore
    dispatcher: Dispatcher
    order_feed: TableFeed
    diagnosis_feed: TableFeed
    committer: Committer
    watcher: Watcher | None = None
    is_stopping: bool = False
    failing_steps: dict[str, Problem] = field(default_factory=dict)  # by the step's name
    _started_at: float = field(default_factory=time.monotonic)
    contacts: dict[str, Contact] = field(default_factory=dict)  # by the destination's name
    _with_backlog: set[str] = field(default_factory=set)  # as of the last diagnosis
    _pinged_at: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Note the certificates as the ports load them, since a port keeps its own until the next start."""
        has_tls_port = self.settings.dicom_tls or self.settings.web_tls
        self._served = [
            Validity.read(setting, path)
            for setting, path in certificate_files(self.settings)
            if (setting == "tls.certificate" and has_tls_port)
            or (setting == "tls.authority" and self.settings.dicom_tls)
        ]

    @property
    def why_not_accepting(self) -> str | None:
        """Say why a slide that came now would be refused, if it would."""
        return next((problem.text for problem in self._of_storing()), None)

    def diagnose(self) -> list[Problem]:
        """Return all that is wrong, the worst first."""
        problems = [*self._of_storing(), *self._of_certificates()]
        if not self.guard.loss():  # or the other parts stand still, and the store must not be opened again
            problems += [*self._of_workers(), *self._of_analysing(), *dict(self.failing_steps).values()]
            try:
                problems += [*self._of_delivering(), *self._of_the_site()]
            except DatabaseError as error:
                text = f"the job store cannot be read ({kind_of(error)}); stop the node, and run doctor"
                problems.append(Problem(Cause.JOB_STORE, Verdict.UNAVAILABLE, text))
        return sorted(problems, key=lambda problem: -list(Verdict).index(problem.verdict))

    def problems(self) -> list[str]:
        """Return all that is wrong, in words for those who are logged in."""
        return [problem.detail or problem.text for problem in self.diagnose()]

    def drift(self) -> Drift:
        """Compare the recent slides with those that the active model was calibrated on."""
        manifest = self.dispatcher.model.bundle.manifest
        reference = manifest.calibration.unfamiliarity if manifest.calibration else ()
        return Drift(
            reference, self.store.site.recent_unfamiliarity(manifest.identity.id) if reference else ()
        )

    def certificate_ends(self) -> dict[str, float]:
        """Return when the certificates of each setting end, in seconds since 1970."""
        ends = {validity.setting: validity.ends.timestamp() for validity in self._served}
        for setting, path in certificate_files(self.settings):
            with suppress(GleasonError):
                ends[setting] = min(
                    ends.get(setting, math.inf), Validity.read(setting, path).ends.timestamp()
                )
        return ends

    def note_failure(self, step: str, error: Exception, is_vital: bool) -> None:
        """Note that a step has failed. Without a vital step or the job store, no slide is analysed."""
        is_the_store = isinstance(error, DatabaseError)
        self.failing_steps[step] = Problem(
            Cause.JOB_STORE if is_the_store else Cause.FAILING_STEP,
            Verdict.UNAVAILABLE if is_vital or is_the_store else Verdict.DEGRADED,
            f"{step} keeps failing{' at the job store' * is_the_store} ({kind_of(error)}); see the log",
        )

    def ping_if_due(self, name: str) -> None:
        """Try a destination now and then, so that its failure shows before a result has to wait for it."""
        since_s = time.monotonic() - self._pinged_at.get(name, -math.inf)
        was_down = self._is_down(name)
        interval_s = _PING_INTERVAL_IN_DOUBT_S if was_down or name in self._with_backlog else _PING_INTERVAL_S
        if not self.is_stopping and since_s >= interval_s and self.ping(name).is_reachable and was_down:
            self.store.outbox.send_now(name)

    def ping(self, name: str) -> Contact:
        """Try a destination, and return the outcome, by which the pages and /healthz go from now on."""
        destination, is_reachable, words = self.settings.destinations[name], True, "answers"
        try:
            peer_for(destination, self.settings).ping()
        except RefusedError as error:
            words = f"{error}. It may take results all the same"
        except (GleasonError, OSError) as error:
            if not self._is_down(name):
                _logger.warning("%s %s", destination.address, error)
            is_reachable, words = False, str(error)
        self._pinged_at[name] = time.monotonic()
        self.contacts[name] = contact = Contact(time.time(), is_reachable, words)
        return contact

    def _is_down(self, name: str) -> bool:
        """Tell whether a destination could not be reached when it was last tried."""
        return name in self.contacts and not self.contacts[name].is_reachable

    def _of_storing(self) -> Iterator[Problem]:
        """Yield what makes the node refuse new slides."""
        if self.is_stopping:
            yield Problem(Cause.STOPPING, Verdict.UNAVAILABLE, "the node is stopping")
        if loss := self.guard.loss():
            yield Problem(Cause.DATA_FOLDER, Verdict.UNAVAILABLE, loss)
            return
        try:
            if not self.guard.folder.has_free(self.settings.min_free_gb):
                text = f"under {self.settings.min_free_gb:g} GB of disk is free, so new slides are refused"
                yield Problem(Cause.DISK, Verdict.UNAVAILABLE, text)
            else:
                self.guard.try_writing()
        except OSError as error:
            text = f"the data folder cannot be written ({error.strerror}), so new slides are refused"
            yield Problem(Cause.DATA_FOLDER, Verdict.UNAVAILABLE, text)

    def _of_certificates(self) -> Iterator[Problem]:
        """Yield one problem for each setting whose certificate has ended, or soon will."""
        served = {validity.setting: validity for validity in self._served}
        for setting, path in certificate_files(self.settings):
            if (validity := served.get(setting)) and (text := validity.problem):
                yield Problem(
                    Cause.CERTIFICATE, Verdict.DEGRADED if validity.is_valid else Verdict.UNAVAILABLE, text
                )
                continue
            try:
                text = Validity.read(setting, path).problem
            except GleasonError as error:
                text = str(error)
            if text:
                yield Problem(Cause.CERTIFICATE, Verdict.DEGRADED, text)

    def _of_workers(self) -> Iterator[Problem]:
        """Yield what is wrong with the cluster. A node's first workers get time to start."""
        pool = self.dispatcher.pool
        is_staffed = bool(pool.working())
        if lines := pool.problems():
            cause = Cause.SCHEDULER if pool.outage and self.settings.scheduler else Cause.WORKERS
            verdict = Verdict.DEGRADED if is_staffed else Verdict.UNAVAILABLE
            yield from (Problem(cause, verdict, line) for line in lines)
        elif not is_staffed:
            if (without_s := time.monotonic() - (pool.staffed_at or self._started_at)) > _WORKER_START_S:
                text = f"no worker has been ready for {without_s:.0f} s; see the log"
                yield Problem(Cause.WORKERS, Verdict.UNAVAILABLE, text)
            elif pool.staffed_at:
                yield Problem(Cause.WORKERS, Verdict.DEGRADED, "no worker is ready, and one is starting")

    def _of_analysing(self) -> Iterator[Problem]:
        """Yield what is wrong with the model, the LIS's table and the slides' files."""
        if text := self.dispatcher.model.problem:
            yield Problem(Cause.MODEL, Verdict.DEGRADED, text)
        if detail := self.order_feed.problem:
            text = "the LIS's table cannot be read; the Node page says why"
            yield Problem(Cause.ORDERS, Verdict.DEGRADED, text, detail)
        if detail := self.diagnosis_feed.problem:
            text = "the table of diagnoses cannot be read; the Node page says why"
            yield Problem(Cause.DIAGNOSES, Verdict.DEGRADED, text, detail)
        if rows := self.diagnosis_feed.faulty_rows:
            text = f"rows of the table of diagnoses that cannot be used: {len(rows)}"
            yield Problem(Cause.DIAGNOSES, Verdict.OK, text, ". ".join([text, *rows[-_MOST_ROWS_NAMED:]]))
        for cause, count in self.dispatcher.faults().items():
            text = f"{'a slide waits' if count == 1 else f'{count} slides wait'}: {cause}"
            yield Problem(Cause.SLIDE_FILES, Verdict.DEGRADED, text)

    def _of_delivering(self) -> Iterator[Problem]:
        """Yield what is wrong with the watched archive and the destinations."""
        for text in self.watcher.problems() if self.watcher else ():
            yield Problem(Cause.WATCH, Verdict.DEGRADED, text)
        for name, contact in dict(self.contacts).items():
            if not contact.is_reachable:
                yield Problem(Cause.DESTINATION, Verdict.DEGRADED, f"the destination {name} {contact.words}")
        backlogs = self.store.outbox.backlogs()
        self._with_backlog = {backlog.destination for backlog in backlogs if backlog.failing}
        for backlog in backlogs:
            subject = f"the destination {backlog.destination}"
            if backlog.failing:
                destination = self.settings.destinations.get(backlog.destination)
                is_young = time.time() - backlog.oldest_at < _COMMITMENT_PATIENCE_S
                may_yet_commit = destination and destination.storage_commitment and is_young
                yield Problem(
                    Cause.DESTINATION,
                    Verdict.OK if may_yet_commit else Verdict.DEGRADED,
                    f"{subject} has not taken {backlog.failing} objects; the Node page says why",
                    f"{'1 object waits' if backlog.objects == 1 else f'{backlog.objects} objects wait'}: "
                    + backlog.error,
                )
            if backlog.parked:
                text = f"{subject} has refused {backlog.parked} messages, which are parked; see the Node page"
                yield Problem(Cause.PARKED, Verdict.DEGRADED, text)

    def _of_the_site(self) -> Iterator[Problem]:
        """Yield what people should see to, though it holds up no new slide."""
        if not self.settings.destinations:
            text = "no PACS is set, so results wait here; set pacs and restart"
            yield Problem(Cause.NO_DESTINATION, Verdict.OK, text)
        if self.drift().is_alarm:
            text = "recent slides no longer resemble the calibration set; see the Site page"
            yield Problem(Cause.DRIFT, Verdict.OK, text)
        for detail in self.store.cases.notes(5):
            yield Problem(Cause.SUMMARY, Verdict.OK, "a case has no summary", detail)
        for detail in self.committer.problems():
            yield Problem(Cause.COMMITMENT, Verdict.OK, "Storage Commitment needs attention", detail)
        if left := self.store.cases.left_to_upgrade():
            text = f"{left:,} older cases are still being upgraded; the worklist shows them as they were"
            yield Problem(Cause.UPGRADE, Verdict.OK, text)
