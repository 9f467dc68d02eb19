"""Turns a stored case summary into ORU^R01 messages of HL7 v2.5.1: its report, or a report's retraction."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from pydicom import dcmread
from pydicom.sr.coding import Code
from pydicom.valuerep import DA, TM

from dicom_io.read.instance import Instance
from dicom_io.write import codes
from dicom_io.write.case.summary_sr import summary_numbers, summary_remarks
from dicom_io.write.kinds import Kind
from dicom_io.write.sr_parts import DIAGNOSES
from dicom_io.write.time_zone import stated_zone
from models.case.findings import CaseFindings, Summary
from models.case.identity.identifiers import Patient, meant
from models.case.report import CaseReport
from models.grading.gleason import GleasonScore
from plugin.config.settings import Destination, Settings
from plugin.peers.hl7.encoding import Value, encode
from plugin.store.documents import CaseResult
from plugin.store.exchange.case_history import case_key

_LONGEST_CONTROL_ID, _LONGEST_ST = 20, 199
_FILLER_PREFIX, _FILLER_DIGITS, _FILLER_NAMESPACE = "GN", 12, "GLEASON"  # together, OBR-3's 22 characters
_PRELIMINARY, _DELETED = "P", "D"  # never C, which in HL7 replaces a final result
_NOTICE = "PRELIMINARY: not signed out by a pathologist. It replaces the node's earlier reports on this case."
_ONLY_IN_THE_SR = codes.SLIDES, codes.POSITIVE_CORES[0]


class Oru(NamedTuple):
    """An encoded message, with its MSH-10."""

    control_id: str
    text: str


class Subject(NamedTuple):
    """The patient and order that an LIS files a report under."""

    patient: Mapping[int, str | list[str]]  # the fields of PID; none if the patient is not sure
    accession: str
    collected_on: str

    def is_same(self, other: "Subject") -> bool:
        """Tell whether both mean one record in the LIS. A corrected name or birth date does not change it."""
        return (self.accession, self.patient.get(3)) == (other.accession, other.patient.get(3))


class Slot(NamedTuple):
    """The place of an observation in a report: OBX-2, the three components of OBX-3, and OBX-4."""

    value_type: str
    code: str
    meaning: str
    scheme: str
    sub_id: str

    @property
    def identity(self) -> tuple[str, str, str]:
        """The parts by which an LIS finds the observation that this one replaces or deletes."""
        return self.code, self.scheme, self.sub_id


class Observation(NamedTuple):
    """One finding, as the fields of its OBX segment."""

    slot: Slot
    value: Value = ""
    unit: Value = ""


@dataclass(frozen=True)
class Report:
    """What one summary tells an LIS. The same summary always gives the same report."""

    summary_uid: str
    made_at: datetime
    filler_number: str  # the one that its accession and patient give
    subject: Subject
    observations: Sequence[Observation]

    @property
    def slots(self) -> list[Slot]:
        """The places that its observations fill."""
        return [observation.slot for observation in self.observations]

    @property
    def fingerprint(self) -> str:
        """A digest that is the same for two reports that say the same."""
        return _digest(self.subject, self.observations)


@dataclass(frozen=True)
class OruWriter:
    """Writes the messages for one LIS, with the site's names and codes."""

    destination: Destination
    settings: Settings

    def read(self, path: Path) -> Report:
        """Read the summary at `path`, and the JSON and text beside it, as a report."""
        summary, case = Instance(path, dcmread(path), False), CaseResult.read(path.with_suffix(".json"))
        day, time = DA(summary.text("ContentDate")), TM(summary.text("ContentTime"))
        has_patient = meant(summary.text("PatientID")) and not case.has_conflict
        accession = case.accession or summary.text("AccessionNumber") or summary.key.study_uid
        key = case_key(case.accession, summary.key.study_uid, summary.text("PatientID"))
        lines = [_NOTICE, *_report_text(summary, case).splitlines()]
        observations = [
            *(
                self._observation(sub_id, *finding)
                for sub_id, found in (("", case), *case.specimens.items())
                for finding in _findings(found, case)
            ),
            *(
                self._observation(str(number), "TX", codes.BIOPSY_REPORT, line)
                for number, line in enumerate(lines, 1)
            ),
        ]
        return Report(
            summary.sop_uid,
            datetime.combine(day, time, stated_zone(summary.header)).astimezone(),
            _FILLER_PREFIX + key[:_FILLER_DIGITS].upper(),
            Subject(_patient(summary) if has_patient else {}, accession, _day(summary, "StudyDate")),
            observations,
        )

    def released_slots(self, report: Report, is_first: bool) -> list[Slot]:
        """Return the places that this summary filled if it was sent before the node recorded them.

        Such a message gave the cores judged as LOINC's total. All but a case's first had a line more.
        """
        judged = self._slot("", "NM", codes.CORES_JUDGED)
        slots = report.slots
        slots += [
            self._slot(slot.sub_id, "NM", codes.ALL_CORES) for slot in slots if slot.code == judged.code
        ]
        last_line = report.slots[-1]
        return slots if is_first else [*slots, last_line._replace(sub_id=str(int(last_line.sub_id) + 1))]

    def message(self, report: Report, filler_number: str, held: Iterable[Slot] = ()) -> Oru:
        """Return the message with a report. It deletes whatever of `held` the report no longer has."""
        standing = {slot.identity for slot in report.slots}
        deleted = [slot for slot in held if slot.identity not in standing]
        return self._encode(report, filler_number, report.subject, report.observations, deleted)

    def retraction(self, cause: Report, filler_number: str, subject: Subject, held: Sequence[Slot]) -> Oru:
        """Return the message that deletes all of an earlier report, under the PID that it was sent with."""
        return self._encode(cause, filler_number, subject, (), held)

    def _encode(
        self,
        report: Report,
        filler_number: str,
        subject: Subject,
        standing: Sequence[Observation],
        deleted: Sequence[Slot],
    ) -> Oru:
        """Put a message together. A retry or a resend gets the same control ID."""
        destination, time = self.destination, f"{report.made_at:%Y%m%d%H%M%S%z}"
        control_id = _digest(report.summary_uid, subject, standing)[:_LONGEST_CONTROL_ID].upper()
        header: dict[int, Value] = {
            3: (destination.sending_application or self.settings.ae_title).split("^"),
            4: destination.sending_facility.split("^"),
            5: destination.receiving_application.split("^"),
            6: destination.receiving_facility.split("^"),
            7: time,
            9: ("ORU", "R01", "ORU_R01"),
            10: control_id,
            11: "P",
            12: "2.5.1",
            18: "UNICODE UTF-8",
        }
        request: dict[int, Value] = {
            1: "1",
            2: subject.accession,
            3: (filler_number, _FILLER_NAMESPACE),
            4: self._field(codes.BIOPSY_REPORT),
            7: subject.collected_on,
            22: time,
            24: "SP",
            25: _PRELIMINARY,
        }
        segments: list[tuple[str, Mapping[int, Value]]] = [("MSH", header)]
        segments += [("PID", subject.patient), ("OBR", request)] if subject.patient else [("OBR", request)]
        rows = [*((row, _PRELIMINARY) for row in standing), *((Observation(s), _DELETED) for s in deleted)]
        for number, ((slot, value, unit), status) in enumerate(rows, 1):
            name = slot.code, slot.meaning, slot.scheme
            fields = {1: str(number), 2: slot.value_type, 3: name, 4: slot.sub_id, 5: value, 6: unit}
            segments.append(("OBX", fields | {11: status}))
        return Oru(control_id, encode(segments))

    def _observation(
        self, sub_id: str, value_type: str, name: Code, value: Code | str, unit: Code | None = None
    ) -> Observation:
        """Return a finding as an observation in the site's codes."""
        return Observation(self._slot(sub_id, value_type, name), self._field(value), self._field(unit))

    def _slot(self, sub_id: str, value_type: str, name: Code) -> Slot:
        """Return the place of the observation with this name, in the site's codes."""
        code, meaning, scheme = self._field(name)
        return Slot(value_type, code, meaning, scheme, sub_id)

    def _field(self, value: Code | str | None) -> Sequence[str]:
        """Return a value's components, with the site's own code in place of the node's."""
        if not isinstance(value, Code):
            return [value or ""]
        code = self.settings.codes.get(f"{value.scheme_designator}:{value.value}", value)
        return [code.value, code.meaning, code.scheme_designator]


class _Finding(NamedTuple):
    """One finding in the node's own codes, with its HL7 value type."""

    value_type: str
    name: Code
    value: Code | str
    unit: Code | None = None


def _findings(found: Summary, case: CaseFindings) -> Iterator[_Finding]:
    """Yield the coded findings of a case, or of one of its specimens. What was not measured is left out.

    An observation that no longer holds is deleted by the next message, without a line here.
    """
    yield _Finding("CWE", codes.FINDING, DIAGNOSES[found.status])
    score = found.highest_gleason_score
    if found.highest_isup:
        yield _grade(codes.GRADE_GROUP, found.highest_isup, score)
    if score:
        yield _Finding("NM", codes.GLEASON_SCORE, str(score.total))
        yield _Finding("CWE", codes.PRIMARY_PATTERN, codes.PATTERNS[score.primary])
        yield _Finding("CWE", codes.SECONDARY_PATTERN, codes.PATTERNS[score.secondary])
    if found.overall_isup:
        yield _grade(codes.OVERALL_GRADE, found.overall_isup, found.overall_gleason_score)
    for name, number, unit in summary_numbers(found, case):
        if number is not None and name not in _ONLY_IN_THE_SR:
            yield _Finding("NM", name, f"{number:g}", None if unit == codes.COUNT else unit)
    for name, text in summary_remarks(found):
        if text:
            yield _Finding("ST" if len(text) <= _LONGEST_ST else "TX", name, text)


def _grade(name: Code, isup: int, score: GleasonScore | None) -> _Finding:
    """Return a grade group as a finding. SNOMED's all name a score, so one without has only its text."""
    return _Finding("CWE", name, codes.GRADE_GROUPS[score] if score else Code("", "", f"Grade group {isup}"))


def _patient(summary: Instance) -> dict[int, str | list[str]]:
    """Return the fields of PID. Components are lists, as they are when read back from the job store."""
    written = next(filter(None, summary.text("PatientName").split("=")), "")
    family, given, middle, prefix, suffix, *_ = [*written.split("^"), "", "", "", ""]
    name = [family, given, middle, suffix, prefix]
    return {
        1: "1",
        3: [summary.text("PatientID"), "", "", summary.text("IssuerOfPatientID")],
        5: name if any(name) else [*name, "", "U"],  # the field is required; U is "unspecified"
        7: _day(summary, "PatientBirthDate"),
        8: sex if (sex := summary.text("PatientSex")) in ("M", "F", "O") else "",
    }


def _day(summary: Instance, keyword: str) -> str:
    """Return a date attribute if it is well formed, and else an empty text."""
    return day if re.fullmatch(r"[0-9]{8}", day := summary.text(keyword)) else ""


def _report_text(summary: Instance, case: CaseResult) -> str:
    """Return the text report that is stored beside a summary. The first release stored none."""
    if (path := summary.path.with_name(Kind.CASE_REPORT.file_name).with_suffix(".txt")).exists():
        return path.read_text("utf-8")
    patient = Patient(summary.text("PatientID"), summary.text("PatientName"))
    return CaseReport(case, patient, summary.header.SoftwareVersions[-1]).as_text()


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()
