"""Sees when a slide is complete, has a worker analyse it, and files the result."""

import errno
import logging
import os
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from distributed import Future, KilledWorker
from sqlalchemy.exc import OperationalError

from dicom_io.instance import SlideKey
from dicom_io.kinds import Kind
from dicom_io.pyramid import MissingLevelError
from models.bundle import Bundle
from models.findings import Status
from plugin.assessment import Assessment, SiteChoices
from plugin.cluster import Workers
from plugin.data_folder import DataFolder
from plugin.filing import filed, wanted_kinds
from plugin.result import SlideResult
from plugin.rules import why_skipped
from plugin.settings import Settings
from plugin.slide_inputs import SlideInputs
from plugin.store.jobs import Jobs
from plugin.store.schema import SlideRow, State
from plugin.transfers import Transfers

_logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 3
_WAIT_FOR_DISK_S = 10
_FULL_DISK = os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT)  # pydicom keeps the text but not the number
_WAIT_AFTER_FAULT_S = 300


@dataclass(frozen=True)
class _Job:
    slide: SlideRow
    key: str
    folder: str
    assessment: Assessment
    started_at: float = field(default_factory=time.monotonic)


@dataclass
class Dispatcher:
    settings: Settings
    folder: DataFolder
    jobs: Jobs
    transfers: Transfers
    bundle: Bundle
    workers: Workers
    is_draining: bool = False
    _running: tuple[_Job, Future[SlideResult | Exception]] | None = None

    def step(self) -> None:
        self.transfers.look()
        if self._running and self._running[1].done():
            self._collect(*self._running)
            self._running = None
        if (
            self._running
            and time.monotonic() - self._running[0].started_at > 60 * self.settings.analysis_minutes
        ):
            self._failed(
                self._running[0],
                f"it took over {self.settings.analysis_minutes:g} minutes (analysis_minutes)",
            )
            self._running = None
            self.workers.restart()
        if self.workers.are_gone:
            _logger.error("The workers are gone; starting new ones")
            self.stop()
            self.workers.restart()
        for slide in self.jobs.due_slides(State.RECEIVING, State.INCOMPLETE):
            if self.transfers.is_quiet(SlideKey(slide.study_uid, slide.series_uid)):
                self._apart(self._queue_if_complete, slide)
        if not self._running and not self.is_draining:
            for slide in self.jobs.due_slides(State.QUEUED, limit=1):
                self._apart(self._start, slide)

    def files_in_use(self) -> set[Path]:
        if not (running := self._running):
            return set()
        return {running[0].assessment.folder, *(one.path for one in running[0].assessment.instances)}

    def stop(self) -> None:
        """Put the running slide back, without counting that against it."""
        if self._running:
            slide = self._running[0].slide
            self.jobs.move(slide, State.QUEUED, attempts=slide.attempts)
            self._running = None

    def _apart(self, action: Callable[[SlideRow], None], slide: SlideRow) -> None:
        """A fault with one slide shows on that slide, and holds up no other."""
        try:
            action(slide)
        except OperationalError:
            raise
        except Exception as error:
            _logger.exception("Slide %d: a step failed and will be taken again", slide.id)
            wait_s = _WAIT_FOR_DISK_S if isinstance(error, OSError) else _WAIT_AFTER_FAULT_S
            self.jobs.move(
                slide, State.QUEUED, f"{type(error).__name__}: {error}", due_at=time.time() + wait_s
            )

    def _queue_if_complete(self, slide: SlideRow) -> None:
        inputs, deadline = SlideInputs.of(slide, self.folder), slide.received_at + self.settings.patience_s
        # A slide with a result stays in its case, or a late label could take a cancer out of the summary.
        if not slide.results and (rule := why_skipped(inputs.instances, self.settings.rules)):
            _logger.info("Slide %d: skipped by %s", slide.id, rule.partition(":")[0])
            self.jobs.move(slide, State.SKIPPED, rule)
        elif isinstance(inputs.problem, MissingLevelError) and time.time() < deadline:
            _logger.info("Slide %d: waiting for more", slide.id)
            self.jobs.move(slide, State.INCOMPLETE, str(inputs.problem), due_at=deadline)
        else:
            self.jobs.move(slide, State.QUEUED)

    def _start(self, slide: SlideRow) -> None:
        inputs, last = SlideInputs.of(slide, self.folder), slide.results[-1] if slide.results else None
        if (
            last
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
        choices = SiteChoices(self.settings.serial_sections, has_picture, self.settings.codes)
        assessment = Assessment(inputs.instances, self.bundle, self.folder.root / folder, choices, earlier)
        job = _Job(slide, inputs.key, folder, assessment)
        if inputs.problem:
            self._file(job, assessment.decline(str(inputs.problem)))
        elif slide.attempts >= MOST_ATTEMPTS:
            cause = slide.note or "the node stopped"
            self._file(job, assessment.decline(f"the analysis failed {slide.attempts} times: {cause}"))
        else:
            _logger.info("Slide %d: analysing", slide.id)
            self.jobs.move(slide, State.ANALYSING, attempts=slide.attempts + 1)
            self._running = (
                job,
                self.workers.client.submit(_work, assessment, key=f"assess-{Path(folder).name}"),
            )

    def _collect(self, job: _Job, future: Future[SlideResult | Exception]) -> None:
        try:
            outcome = future.result()
        except Exception as error:  # noqa: BLE001 - whatever went wrong with the worker costs one attempt
            outcome = error
        if isinstance(outcome, SlideResult):
            self._file(job, outcome)
        elif isinstance(outcome, OSError) and any(text in str(outcome) for text in _FULL_DISK):
            again = {"attempts": job.slide.attempts, "due_at": time.time() + _WAIT_FOR_DISK_S}
            self.jobs.move(job.slide, State.QUEUED, "the disk is full", **again)
        elif isinstance(outcome, KilledWorker):
            self._failed(job, "the worker died, perhaps for lack of memory")
        else:
            self._failed(job, f"{type(outcome).__name__}: {outcome}")

    def _failed(self, job: _Job, cause: str) -> None:
        _logger.error("Slide %d: the analysis failed: %s", job.slide.id, cause.partition(":")[0])
        self.jobs.move(job.slide, State.QUEUED, cause, due_at=time.time())

    def _file(self, job: _Job, result: SlideResult) -> None:
        now = self.jobs.slide(job.slide.id)
        last = now.results[-1] if now and now.results else None
        is_outdated = not now or (
            now.revision != job.slide.revision and SlideInputs.of(now, self.folder).key != job.key
        )
        is_said_already = last and last.input_key == job.key and last.result.reason == result.reason
        if is_outdated or is_said_already:
            self.jobs.move(job.slide, State.DONE)
            shutil.rmtree(job.assessment.folder, ignore_errors=True)
            return
        self.jobs.add_result(job.slide, filed(result, job.folder, job.key, self.folder, self.settings))
        cause = (result.reason or "").partition(":")[0]  # the rest may quote the file
        _logger.info("Slide %d: %s", job.slide.id, f"not assessed ({cause})" if cause else "judged")


def _work(assessment: Assessment) -> SlideResult | Exception:
    """A failure is returned, because Dask would log its text, which may quote the slide."""
    try:
        return assessment.run()
    except Exception as error:
        _logger.exception("The analysis failed")
        return (
            error
            if type(error).__module__ == "builtins"
            else RuntimeError(f"{type(error).__name__}: {error}")
        )
