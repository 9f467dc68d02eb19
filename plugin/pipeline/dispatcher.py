"""Sees when a slide is complete, has a worker analyse it, and files the result."""

import logging
import os
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

from sqlalchemy.exc import OperationalError

from dicom_io.read.faults import raise_machine_fault
from dicom_io.read.instance import Instance, SlideKey
from dicom_io.read.pyramid import MissingLevelError
from dicom_io.write.kinds import Kind
from models.base.errors import BundleError
from models.base.reasons import Reason, ReasonCode
from models.bundle import Bundle
from models.grading.findings import Status
from plugin.cluster.pool import (
    MOST_ATTEMPTS,
    Pool,
    SchedulerLostError,
    Task,
    Worker,
    WorkerLostError,
    report_progress,
)
from plugin.cluster.worker_check import Requirements
from plugin.config.settings import Settings
from plugin.deliver.routing import filed, wanted_kinds
from plugin.pipeline.active_model import ActiveModel
from plugin.pipeline.assessment import Assessment, SiteChoices
from plugin.pipeline.rules import why_skipped
from plugin.pipeline.slide_inputs import ChangedFileError, SlideInputs
from plugin.store.case.orders import Orders
from plugin.store.documents import SlideResult
from plugin.store.folder.data_folder import DataFolder
from plugin.store.jobs import LONGEST_RETRY_WAIT_S, Jobs
from plugin.store.schema import SETTLED, SlideRow, State

_logger = logging.getLogger(__name__)

_WAIT_FOR_MACHINE_S = 10
_OTHER_FOLDER = "the worker's data folder is not the node's; mount the share"


class MachineFault(NamedTuple):
    """A failure of a disk, a share or a model's files. It says nothing about the slide, and names none."""

    cause: str

    @classmethod
    def behind(cls, error: BaseException) -> "MachineFault | None":
        """Return the fault of the machine that caused this error, if one did."""
        if isinstance(error, BundleError):
            return cls(str(error))
        if isinstance(error, ChangedFileError):
            return cls("one of its files has changed on the disk; send the slide again, or delete it")
        try:
            raise_machine_fault(error)
        except FileNotFoundError:
            return cls("one of its files is missing; restore it, send the slide again, or delete it")
        except OSError as fault:
            return cls(f"its files cannot be read or written ({fault.strerror})")
        except MemoryError:  # the slide's size may be the cause, so it costs a try
            pass
        return None


class Arrivals(Protocol):
    """The instances that are still on their way in."""

    def look(self) -> None:
        """Note which slides are arriving now."""

    def is_quiet(self, key: SlideKey) -> bool:
        """Tell whether nothing more of this slide was arriving at the last look."""


@dataclass(frozen=True)
class _Job:
    """One attempt at a slide, with the slide's row as it was before and the key of its inputs."""

    slide: SlideRow
    key: str
    folder: str
    assessment: Assessment
    worker: Worker
    started_at: float = field(default_factory=time.monotonic)


@dataclass
class Dispatcher:
    """Moves slides from receiving to done. One thread drives it with `step`, and any may read it."""

    settings: Settings
    folder: DataFolder
    jobs: Jobs
    transfers: Arrivals
    model: ActiveModel
    pool: Pool
    orders: Orders
    checksum_of: Callable[[Instance, BinaryIO], str]  # as the intake takes it
    is_draining: bool = False
    _running: dict[int, tuple[_Job, Task]] = field(default_factory=dict)  # by the slide's number
    _faults: dict[int, MachineFault] = field(default_factory=dict)  # likewise, until it is settled

    def step(self) -> None:
        """File the results that are ready, queue the slides that are complete, and give idle workers one
        each.
        """
        self.transfers.look()
        bundle = self.model.bundle
        self.pool.requirements = Requirements.for_model(self.folder.root, bundle, self.settings.precision)
        self.pool.step()
        for number, (job, task) in dict(self._running).items():
            if task.outcome.done():
                with self._isolated(job.slide):
                    self._collect(job, task.outcome)
                del self._running[number]
            elif time.monotonic() - job.started_at > 60 * self.settings.analysis_minutes:
                self._failed(
                    job, f"it took over {self.settings.analysis_minutes:g} minutes (analysis_minutes)"
                )
                del self._running[number]
                self.pool.abort(task)
        for slide in self.jobs.due_slides(State.RECEIVING, State.INCOMPLETE):
            if self.transfers.is_quiet(SlideKey(slide.study_uid, slide.series_uid)):
                with self._isolated(slide):
                    self._queue_if_complete(slide)
        if not self.is_draining and (idle := self.pool.idle()):
            # One that has had a late instance may be queued while its outdated analysis still runs.
            due = self.jobs.due_slides(State.QUEUED, limit=len(idle) + len(self._running))
            for worker, slide in zip(
                idle, [slide for slide in due if slide.id not in self._running], strict=False
            ):
                with self._isolated(slide):
                    self._start(worker, bundle, slide)
        for number in list(self._faults):
            if not (now := self.jobs.slide(number)) or now.state in SETTLED:
                del self._faults[number]

    def faults(self) -> Counter[str]:
        """Return how many slides each fault of a machine holds up, by its cause."""
        return Counter(fault.cause for fault in list(self._faults.values()))

    def progress(self) -> dict[int, float]:
        """Return the share that is done of each running analysis, by the slide's number."""
        return {number: task.progress for number, (_, task) in dict(self._running).items()}

    def files_in_use(self) -> set[Path]:
        """Return the files and result folders of the running analyses, which must not be deleted."""
        running = [job.assessment for job, _ in dict(self._running).values()]
        return {
            path for job in running for path in (job.folder, *(instance.path for instance in job.instances))
        }

    def stop(self) -> None:
        """Queue the running analyses again, without counting their attempts."""
        while self._running:
            self._put_back(self._running.popitem()[1][0].slide)

    def _put_back(self, slide: SlideRow, note: str = "", **values: float) -> None:
        """Return a slide to the state of this snapshot, without counting the attempt."""
        self.jobs.move(slide, State(slide.state), note, attempts=slide.attempts, **values)

    def _hold(self, slide: SlideRow, fault: MachineFault) -> None:
        """Let a slide wait until the machine is mended, however long that takes."""
        if self._faults.get(slide.id) != fault:
            _logger.error("Slide %d waits: %s", slide.id, fault.cause)
        self._faults[slide.id] = fault
        self._put_back(slide, fault.cause, due_at=time.time() + _WAIT_FOR_MACHINE_S)

    @contextmanager
    def _isolated(self, slide: SlideRow) -> Iterator[None]:
        """Keep a failure with one slide from holding up any other. The slide shows it, and is tried again."""
        try:
            yield
        except OperationalError:
            raise
        except Exception as error:
            if fault := MachineFault.behind(error):
                self._hold(slide, fault)
                return
            _logger.exception("Slide %d: a step failed and will be taken again", slide.id)
            note, due_at = f"{type(error).__name__}: {error}", time.time() + LONGEST_RETRY_WAIT_S
            self.jobs.move(slide, State.QUEUED, note, due_at=due_at)

    def _queue_if_complete(self, slide: SlideRow) -> None:
        """Queue a slide that has gone quiet, unless it is a label, is skipped, or may yet get a level."""
        inputs, deadline = SlideInputs.of(slide, self.folder), slide.received_at + self.settings.patience_s
        is_label = inputs.problem and inputs.problem.code == ReasonCode.LABEL_ONLY
        if is_label and not slide.results and self.jobs.file_as_label(slide):
            return
        # A slide with a result stays in its case, or a late label could take a cancer out of the summary.
        if not slide.results and (skip := why_skipped(inputs.instances, self.settings.rules)):
            _logger.info("Slide %d: skipped by %s", slide.id, skip.rule)
            self.jobs.move(slide, State.SKIPPED, str(skip))
        elif isinstance(inputs.problem, MissingLevelError) and time.time() < deadline:
            _logger.info("Slide %d: waiting for more", slide.id)
            self.jobs.move(slide, State.INCOMPLETE, str(inputs.problem), due_at=deadline)
        else:
            self.jobs.move(slide, State.QUEUED)

    def _start(self, worker: Worker, bundle: Bundle, slide: SlideRow) -> None:
        """Give a slide to a worker, unless its result still stands or it must be declined at once."""
        inputs, last = SlideInputs.of(slide, self.folder), slide.results[-1] if slide.results else None
        if (
            last
            and (not slide.is_forced or inputs.lacks_deleted_files)
            and last.result.status != Status.NOT_ASSESSED
            and (last.input_key == inputs.key or inputs.lacks_deleted_files)
        ):
            self.jobs.move(slide, State.DONE)
            return
        folder, earlier = (
            self.folder.new_result_folder(),
            [self.folder.root / row.folder for row in slide.results],
        )
        has_picture = any(Kind.PICTURE in kinds for kinds in wanted_kinds(self.settings).values())
        choices = SiteChoices.of(self.settings, has_picture, self.orders.labelling(slide))
        assessment = Assessment(inputs.instances, bundle, self.folder.root / folder, choices, earlier)
        job = _Job(slide, inputs.key, folder, assessment, worker)
        if inputs.problem:
            self._file(job, assessment.decline(inputs.problem.reason))
        elif slide.attempts >= MOST_ATTEMPTS:
            cause = slide.note or "the node stopped"
            code = ReasonCode.ANALYSIS_FAILED
            self._file(
                job, assessment.decline(Reason(code, f"{code.heading} {slide.attempts} times: {cause}"))
            )
        else:
            _logger.info("Slide %d: analysing on %s", slide.id, worker.device)
            self.jobs.move(slide, State.ANALYSING, attempts=slide.attempts + 1)
            self._running[slide.id] = job, self.pool.submit(worker, _work, assessment)

    def _collect(self, job: _Job, future: Future[SlideResult | MachineFault | Exception]) -> None:
        """File the result of a task that has ended, or queue its slide again."""
        if not self.jobs.slide(job.slide.id):  # its files went meanwhile, which is no fault of the worker
            shutil.rmtree(job.assessment.folder, ignore_errors=True)
            return
        outcome = future.exception() or future.result()
        if isinstance(outcome, SlideResult) and not job.assessment.folder.is_dir():
            outcome = MachineFault(_OTHER_FOLDER)
        if isinstance(outcome, SlideResult):
            self._file(job, outcome)
        elif isinstance(outcome, MachineFault):
            job.worker.doubt()
            self._hold(job.slide, outcome)
        elif isinstance(outcome, SchedulerLostError):
            self._put_back(job.slide, str(outcome))
        elif isinstance(outcome, WorkerLostError):
            self._failed(job, str(outcome))
        else:
            self._failed(job, type(outcome).__name__, str(outcome))

    def _failed(self, job: _Job, cause: str, detail: str = "") -> None:
        """Queue a slide again after an attempt that counts. The detail may quote it, so it is not logged."""
        _logger.error("Slide %d: the analysis failed: %s", job.slide.id, cause)
        self.jobs.move(job.slide, State.QUEUED, f"{cause}: {detail}" if detail else cause, due_at=time.time())

    def _file(self, job: _Job, result: SlideResult) -> None:
        """Store a result and address it to the destinations, unless it is outdated or says nothing new."""
        if result.reason_code == ReasonCode.UNREADABLE:
            self._require_unchanged_files(job)
        now = self.jobs.slide(job.slide.id)
        last = now.results[-1] if now and now.results else None
        is_outdated = not now or (
            now.revision != job.slide.revision and SlideInputs.of(now, self.folder).key != job.key
        )
        is_said_already = last and last.input_key == job.key and last.result.reason == result.reason
        if is_outdated or (is_said_already and (result.reason or not job.slide.is_forced)):
            self.jobs.move(job.slide, State.DONE)
            shutil.rmtree(job.assessment.folder, ignore_errors=True)
            return
        self.jobs.add_result(job.slide, filed(result, job.folder, job.key, self.folder, self.settings, now))
        code = result.reason_code
        _logger.info("Slide %d: %s", job.slide.id, f"not assessed ({code.heading})" if code else "judged")

    def _require_unchanged_files(self, job: _Job) -> None:
        """Drop the result and raise ChangedFileError if it was this machine that damaged the slide."""
        stored = {row.sop_uid: row.checksum for row in job.slide.instances}
        for instance in job.assessment.instances:
            with instance.path.open("rb") as file:
                if self.checksum_of(instance, file) != stored.get(instance.sop_uid):
                    shutil.rmtree(job.assessment.folder, ignore_errors=True)
                    raise ChangedFileError


def _work(assessment: Assessment) -> SlideResult | MachineFault | Exception:
    """Assess a slide on a worker. A failure is returned, since Dask would log what it quotes."""
    from plugin.pipeline.assessing import assess_and_write  # noqa: PLC0415 - only in a worker: it would add 90 MB to the listener

    try:
        outcome: SlideResult | MachineFault | Exception = assess_and_write(assessment, report_progress)
    except Exception as error:
        _logger.exception("The analysis failed")
        is_plain = type(error).__module__ == "builtins"
        outcome = MachineFault.behind(error) or (
            error if is_plain else RuntimeError(f"{type(error).__name__}: {error}")
        )
    if all(os.access(instance.path, os.F_OK) for instance in assessment.instances):
        return outcome
    shutil.rmtree(assessment.folder, ignore_errors=True)  # it would lie on the worker's own disk
    return MachineFault(_OTHER_FOLDER)
