"""Brings what an LIS holds of a case into line with the case's latest summary.

An LIS keeps each observation until a message replaces or deletes it. So the job store records every
observation that the LIS may hold, before it is sent: an acknowledgement may be lost, or the node killed.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel

from dicom_io.write.kinds import Kind
from plugin.peers.hl7.mllp import UNREADABLE, MllpPeer, Unconfirmed, unreadable_summary
from plugin.peers.hl7.oru import Report, Slot, Subject
from plugin.peers.peer import ContentFault, PeerError
from plugin.store.exchange.case_history import CaseHistory, LisHistory, LisRecordRow
from plugin.store.folder.data_folder import DataFolder
from plugin.store.schema import DeliveryRow, ResultRow


class HeldReport(BaseModel):
    """The observations that an LIS may hold under one patient and accession."""

    subject: Subject
    slots: list[Slot]
    fingerprint: str | None = None  # of the report, if the LIS is known to hold exactly that


@dataclass
class _Record:
    """The reports that one LIS may hold of one case, written through to the job store."""

    store: CaseHistory
    row: LisRecordRow
    reports: list[HeldReport]

    def save(self, reports: Sequence[HeldReport]) -> None:
        """Replace the reports, here and in the job store."""
        self.reports = list(reports)
        self.row.reports = [report.model_dump(mode="json") for report in reports]
        self.store.save(self.row)


@dataclass(frozen=True)
class LisReporter:
    """Sends one LIS the messages that each summary calls for."""

    peer: MllpPeer
    folder: DataFolder
    store: CaseHistory

    def report(self, delivery: DeliveryRow) -> str | None:
        """Retract what was filed under another patient or accession, send the report, and return any problem.

        An emptied case is only retracted. A report that the LIS has is not sent, unless someone asks for it.
        """
        if not (history := self.store.for_lis(delivery)):
            return None
        try:
            report = self.peer.writer.read(self.folder.root / delivery.path)
        except UNREADABLE as error:
            return unreadable_summary(error)
        record = self._record(history, delivery.destination, report)
        refusal = None
        for held in list(record.reports):
            if history.is_emptied or not held.subject.is_same(report.subject):
                problem = self._retract(held, report, record)
                # A retraction that is refused for good must not keep the right patient's report back.
                if problem and not isinstance(problem, ContentFault):
                    return problem
                refusal = refusal or problem
        if history.is_emptied:
            return refusal
        is_resend = _was_confirmed(history.summaries[-1], delivery.destination)
        return self._send(report, record, is_resend) or refusal

    def _retract(self, held: HeldReport, cause: Report, record: _Record) -> str | None:
        """Delete a whole report in the LIS, and forget it once that is acknowledged."""
        # An LIS that goes by the filler number alone deletes from the case's other report too.
        record.save([report.model_copy(update={"fingerprint": None}) for report in record.reports])
        message = self.peer.writer.retraction(cause, record.row.filler_number, held.subject, held.slots)
        if problem := self.peer.send(message):
            return type(problem)(f"{problem} (the retraction of an earlier report)")
        record.save(_others(record.reports, held.subject))
        return None

    def _send(self, report: Report, record: _Record, is_resend: bool) -> str | None:
        """Send a report with the deletions that it needs, and keep the record true whatever the answer."""
        before = record.reports
        held = next((held for held in before if held.subject.is_same(report.subject)), None)
        if held and held.fingerprint == report.fingerprint and not is_resend:
            record.save(before)
            return None
        message = self.peer.writer.message(report, record.row.filler_number, held.slots if held else ())
        record.save(_with_slots(before, report.subject, report.slots))
        try:
            problem = self.peer.send(message)
        except PeerError:
            record.save(before)
            raise
        if not problem:
            exact = HeldReport(subject=report.subject, slots=report.slots, fingerprint=report.fingerprint)
            record.save([*_others(before, report.subject), exact])
        elif not isinstance(problem, Unconfirmed):
            record.save(before)
        return problem

    def _record(self, history: LisHistory, destination: str, report: Report) -> _Record:
        """Return the case's record for this LIS, completed from the summaries that it does not cover."""
        reports = [HeldReport(**held) for held in history.record.reports] if history.record else []
        first = history.summaries[0]
        for summary in _unrecorded(history, destination):
            if earlier := self._read(summary):
                slots = self.peer.writer.released_slots(earlier, is_first=summary is first)
                reports = _with_slots(reports, earlier.subject, slots)
        # The first summary gives the number, so that it is found again if the job store has to be rebuilt.
        row = history.record or LisRecordRow(
            case_id=history.case_id,
            destination=destination,
            filler_number=self.store.filler_number(
                history.case_id, (self._read(first) or report).filler_number
            ),
        )
        row.result_id = history.summaries[-1].id
        return _Record(self.store, row, reports)

    def _read(self, summary: ResultRow) -> Report | None:
        """Return an earlier summary's report, or None if its files are lost."""
        with suppress(*UNREADABLE):
            return self.peer.writer.read(self.folder.root / summary.folder / Kind.CASE_SUMMARY.file_name)
        return None


def _unrecorded(history: LisHistory, destination: str) -> Iterator[ResultRow]:
    """Yield the summaries that may have reached the LIS without a record: before an upgrade or a recovery.

    An LIS that has confirmed one of them may also have had the others, whose acknowledgements were lost.
    """
    recorded_id = history.record.result_id if history.record else 0
    summaries = [summary for summary in history.summaries if summary.id > recorded_id]
    has_confirmed = any(_was_confirmed(summary, destination) for summary in summaries)
    for summary in summaries:
        is_earlier, is_recovered = summary is not summaries[-1], not summary.input_key
        if _was_confirmed(summary, destination) or (is_earlier and (has_confirmed or is_recovered)):
            yield summary


def _was_confirmed(summary: ResultRow, destination: str) -> bool:
    """Tell whether a summary has been delivered to this destination."""
    return any(sent.is_sent and sent.destination == destination for sent in summary.deliveries)


def _others(reports: Sequence[HeldReport], subject: Subject) -> list[HeldReport]:
    """Return the reports that are filed under another patient or accession."""
    return [held for held in reports if not held.subject.is_same(subject)]


def _with_slots(reports: Sequence[HeldReport], subject: Subject, slots: Sequence[Slot]) -> list[HeldReport]:
    """Return the reports that an LIS may hold after a message with these slots that may have arrived."""
    known = [slot for held in reports if held.subject.is_same(subject) for slot in held.slots]
    distinct = {slot.identity: slot for slot in (*known, *slots)}
    return [*_others(reports, subject), HeldReport(subject=subject, slots=list(distinct.values()))]
