"""Gives a case a new summary once its slides have settled, if what it says has changed."""

import logging
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

from filelock import Timeout
from pydicom import Dataset, FileMetaDataset, dcmread
from pydicom.errors import InvalidDicomError
from pydicom.uid import ExplicitVRLittleEndian
from sqlalchemy.exc import OperationalError

from dicom_io.read.instance import Instance
from dicom_io.write.kinds import Kind
from models.base.files import new_folder
from plugin.config.settings import Settings
from plugin.deliver.routing import filed
from plugin.pipeline.case_summary import write_case_summary
from plugin.store.case.cases import Cases
from plugin.store.case.status import worklist_status
from plugin.store.case.whole_case import WholeCase
from plugin.store.exchange.case_history import CaseHistory, case_key
from plugin.store.folder.data_folder import DataFolder
from plugin.store.schema import CaseRow, CaseStatus, ResultRow

_logger = logging.getLogger(__name__)

_REFERENCE = "StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID"


@dataclass(frozen=True)
class Summariser:
    """Writes and files the summaries of cases, and removes emptied cases once that has been reported."""

    settings: Settings
    folder: DataFolder
    cases: Cases
    history: CaseHistory

    def step(self) -> None:
        """Close the cases that have gone quiet, summarise one that has changed, and remove one emptied."""
        self.cases.close_quiet_ones()
        if due := self.cases.next_to_summarise():
            self._summarise(*due)
        if spent := self.cases.next_spent():
            with suppress(Timeout), self.folder.deletion_lock.acquire(blocking=False):
                self._keep_last_summaries(spent)
                for name in self.cases.purge(spent, self.folder.notes.add_unfiled):
                    self.folder.remove(name)

    def _summarise(self, case: CaseRow, whole: WholeCase) -> None:
        """File a new summary if the case needs one, or a note on why none could be written."""
        try:
            if not self._needs_summary(case, whole):
                self.cases.summarised(case)
            elif emptied := self._emptied_forerunner(case, whole):
                self.history.take_over(emptied.id, case.id)  # the next step finds the case with its past
            else:
                self.cases.summarised(case, self._summary(case, whole))
        except OperationalError:
            raise
        except Exception as error:  # one case must never hold up the others
            if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
                raise
            _logger.exception("Case %d: no summary could be written", case.id)
            self.cases.summarised(case, note=f"No summary could be written: {error}")

    def _summary(self, case: CaseRow, whole: WholeCase) -> ResultRow:
        """Write the case's summary into a new result folder, and address it to its destinations."""
        name, root = self.folder.new_result_folder(), self.folder.root
        slides = [
            (slide.current.result, root / slide.current.folder) for slide in whole.slides if slide.current
        ]
        with new_folder(root / name) as draft, tempfile.TemporaryDirectory(prefix="gleason-") as scratch:
            path, earlier = draft / Kind.CASE_SUMMARY.file_name, self._predecessors(case.results)
            if any(result.files for result, _ in slides) and not _has_reached_everyone(case.results):
                references = self.history.last_summaries(_key_of(whole))
                earlier += [_write_reference(uids, Path(scratch)) for uids in references]
            summary = write_case_summary(slides, path, self.settings.codes, earlier, whole.report)
        return filed(summary, name, whole.key, self.folder, self.settings)

    def _predecessors(self, summaries: Sequence[ResultRow]) -> list[Path]:
        """Return the files of the summaries that a new one replaces, the newest first.

        They are the last that each destination confirmed, and all since, whose answers may have been lost.
        """
        had = {sent.destination: row.id for row in summaries for sent in row.deliveries if sent.is_sent}
        last = summaries[-1:]
        since = min((had.get(sent.destination, 0) for row in last for sent in row.deliveries), default=inf)
        rows = [row for row in summaries if row.id >= since or row.id in had.values() or row in last]
        return [self._file(row) for row in reversed(rows)]

    def _needs_summary(self, case: CaseRow, whole: WholeCase) -> bool:
        """Tell whether the case has something to say that its last summary does not."""
        last = case.results[-1] if case.results else None
        if not whole.slides:  # only to take back what a destination has had
            is_out = _is_sent(case.results) or self.history.is_held_by_an_lis(case.id)
            return is_out and last is not None and last.input_key != whole.key
        is_benign_so_far = worklist_status(whole.report.case) == CaseStatus.UNDER_WAY
        if not last:
            return not is_benign_so_far and any(
                slide.current and slide.current.result.files for slide in whole.slides
            )
        if is_benign_so_far:  # it waits, unless the last summary would mislead meanwhile
            is_changed_by_hand = last.input_key.partition(":")[0] != whole.key.partition(":")[0]
            return is_changed_by_hand or last.summary.status.is_flagged
        return last.input_key != whole.key

    def _emptied_forerunner(self, case: CaseRow, whole: WholeCase) -> CaseRow | None:
        """Return the emptied case that this new one was before, if that is still on the node."""
        emptied = () if case.results else self.history.emptied_cases(case.accession_key)
        return next((row for row in emptied if self._stored_key(row.results[-1]) == _key_of(whole)), None)

    def _keep_last_summaries(self, case_id: int) -> None:
        """Remember the summaries that an emptied case ends on, for the day its slides are sent again."""
        summaries = self.history.summaries(case_id)
        if _is_sent(summaries) and (key := self._stored_key(summaries[-1])):
            headers = filter(None, map(_read_header, self._predecessors(summaries)))
            references = [{keyword: header.text(keyword) for keyword in _REFERENCE} for header in headers]
            self.history.keep_last_summaries(key, references)

    def _stored_key(self, row: ResultRow) -> str | None:
        """Return the `case_key` of the case as a summary names it, or None if its file is lost."""
        if header := _read_header(self._file(row)):
            return case_key(row.summary.accession, header.key.study_uid, header.text("PatientID"))
        return None

    def _file(self, summary: ResultRow) -> Path:
        """Return the path of a summary's Structured Report."""
        return self.folder.root / summary.folder / Kind.CASE_SUMMARY.file_name


def _key_of(whole: WholeCase) -> str:
    """Return the `case_key` of a case that has slides."""
    return case_key(whole.report.case.accession, whole.slides[0].study_uid, whole.report.patient.id)


def _is_sent(summaries: Sequence[ResultRow]) -> bool:
    """Tell whether any destination has confirmed any of these summaries."""
    return any(delivery.is_sent for row in summaries for delivery in row.deliveries)


def _has_reached_everyone(summaries: Sequence[ResultRow]) -> bool:
    """Tell whether each destination of these summaries has confirmed one of them."""
    deliveries = [delivery for row in summaries for delivery in row.deliveries]
    confirmed = {delivery.destination for delivery in deliveries if delivery.is_sent}
    return bool(confirmed) and confirmed == {delivery.destination for delivery in deliveries}


def _read_header(path: Path) -> Instance | None:
    """Read a summary, or return None if its file is lost or damaged."""
    with suppress(FileNotFoundError, InvalidDicomError):
        return Instance(path, dcmread(path), False)
    return None


def _write_reference(uids: dict[str, str], folder: Path) -> Path:
    """Write a file that stands for a deleted summary. Its UIDs are all that a successor needs of it."""
    reference = Dataset()
    for keyword, uid in uids.items():
        setattr(reference, keyword, uid)
    reference.file_meta = FileMetaDataset()
    reference.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    reference.save_as(path := folder / uids["SOPInstanceUID"], enforce_file_format=True)
    return path
