"""Sees when a slide is complete, has a worker analyse it, and files the result."""

import hashlib
import logging
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from distributed import Future, KilledWorker

from dicom_io.instance import DamagedFileError, Instance, NotASlideError, SlideKey
from dicom_io.pyramid import MissingLevelError, choose_pyramid
from models.bundle import Bundle
from models.errors import NotAssessableError
from models.findings import Status
from plugin.assessment import Assessment
from plugin.cluster import Workers
from plugin.data_folder import DataFolder
from plugin.result import REPORT_FILE, SlideResult
from plugin.settings import Settings
from plugin.store.jobs import JobStore
from plugin.store.schema import SlideRow, State
from plugin.transfers import Transfers

_logger = logging.getLogger(__name__)

_MOST_ATTEMPTS = 3


@dataclass(frozen=True)
class _Inputs:
    instances: list[Instance]
    key: str  # changes when an arrival could change the result
    problem: Exception | None


@dataclass(frozen=True)
class _Job:
    slide: SlideRow
    key: str
    folder: str
    assessment: Assessment


@dataclass
class Dispatcher:
    settings: Settings
    folder: DataFolder
    store: JobStore
    transfers: Transfers
    bundle: Bundle
    workers: Workers
    _running: tuple[_Job, Future[SlideResult]] | None = None

    def step(self) -> None:
        self.transfers.look()
        if self._running and self._running[1].done():
            self._collect(*self._running)
            self._running = None
        if self.workers.are_gone:
            _logger.error("The workers are gone; starting new ones")
            self.stop()
            self.workers.restart()
        for slide in self.store.due_slides(State.RECEIVING, State.INCOMPLETE):
            if self.transfers.is_quiet(SlideKey(slide.study_uid, slide.series_uid)):
                self._queue_if_complete(slide)
        if not self._running:
            for slide in self.store.due_slides(State.QUEUED, limit=1):
                self._start(slide)

    def stop(self) -> None:
        """Put the running slide back, without counting that against it."""
        if self._running:
            slide = self._running[0].slide
            self.store.move(slide, State.QUEUED, attempts=slide.attempts)
            self._running = None

    def _queue_if_complete(self, slide: SlideRow) -> None:
        problem = self._inputs(slide).problem
        deadline = slide.received_at + self.settings.patience_s
        if isinstance(problem, MissingLevelError) and time.time() < deadline:
            _logger.info("Slide %d: waiting for more (%s)", slide.id, problem)
            self.store.move(slide, State.INCOMPLETE, str(problem), due_at=deadline)
        else:
            self.store.move(slide, State.QUEUED)

    def _start(self, slide: SlideRow) -> None:
        inputs = self._inputs(slide)
        last = slide.results[-1] if slide.results else None
        if last and last.input_key == inputs.key and last.result.status != Status.NOT_ASSESSED:
            self.store.move(slide, State.DONE)
            return
        reports = [self.folder.root / row.folder / REPORT_FILE for row in reversed(slide.results)]
        folder = self.folder.new_result_folder()
        earlier_report = next(filter(Path.exists, reports), None)
        assessment = Assessment(inputs.instances, self.bundle, self.folder.root / folder, earlier_report)
        job = _Job(slide, inputs.key, folder, assessment)
        if inputs.problem:
            self._file(job, assessment.decline(str(inputs.problem)))
        elif slide.attempts >= _MOST_ATTEMPTS:
            cause = slide.note or "the node stopped"
            self._file(job, assessment.decline(f"the analysis failed {slide.attempts} times: {cause}"))
        else:
            _logger.info("Slide %d: analysing", slide.id)
            future = self.workers.client.submit(Assessment.run, assessment, key=f"assess-{Path(folder).name}")
            self._running = job, future
            self.store.move(slide, State.ANALYSING, attempts=slide.attempts + 1)

    def _collect(self, job: _Job, future: Future[SlideResult]) -> None:
        try:
            result = future.result()
        except Exception as error:  # whatever went wrong on the worker costs one attempt
            cause = f"{type(error).__name__}: {error}"
            if isinstance(error, KilledWorker):
                cause = "the worker died, perhaps for lack of memory"
            _logger.exception("Slide %d: %s", job.slide.id, cause)
            self.store.move(job.slide, State.QUEUED, cause, due_at=time.time())
        else:
            self._file(job, result)

    def _file(self, job: _Job, result: SlideResult) -> None:
        now = self.store.slide(job.slide.id)
        last = now.results[-1] if now.results else None
        is_outdated = now.revision != job.slide.revision and self._inputs(now).key != job.key
        is_said_already = last and last.input_key == job.key and last.result.reason == result.reason
        if is_outdated or is_said_already:
            self.store.move(job.slide, State.DONE)
            shutil.rmtree(job.assessment.folder, ignore_errors=True)
            return
        self.folder.flush_result(job.folder)
        self.store.add_result(job.slide, job.key, job.folder, result)
        _logger.info("Slide %d: %s", now.id, f"not assessed ({result.reason})" if result.reason else "judged")

    def _inputs(self, slide: SlideRow) -> _Inputs:
        instances: list[Instance] = []
        problem = None
        try:
            for row in slide.instances:
                instances.append(Instance.read(self.folder.root / row.path))
            pyramid = choose_pyramid(instances)
            deciding = [*(part.path.name for part in pyramid.graded.parts), *pyramid.warnings]
        except (NotAssessableError, DamagedFileError, NotASlideError) as error:
            problem = error
            deciding = [str(error), *sorted({instance.text("PatientID") for instance in instances})]
        return _Inputs(instances, hashlib.sha256("\n".join(deciding).encode()).hexdigest(), problem)
