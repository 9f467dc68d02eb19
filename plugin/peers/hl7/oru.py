"""A stored case summary as an ORU^R01 message of HL7 v2.5.1. The same summary gives the same message."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from pydicom import dcmread
from pydicom.sr.coding import Code
from pydicom.valuerep import DA, TM

from dicom_io.read.instance import Instance
from dicom_io.write import codes
from dicom_io.write.kinds import Kind
from dicom_io.write.sr_parts import DIAGNOSES
from models.case.findings import Summary
from models.case.identity.identifiers import Patient, meant
from models.case.report import CaseReport
from models.grading.findings import grade_doubt
from models.grading.gleason import GleasonScore
from plugin.config.settings import Destination, Settings
from plugin.peers.hl7.encoding import Value, encode
from plugin.store.documents import CaseResult

_LONGEST_CONTROL_ID = 20
# An LIS may take status C for a final result, so the text says it too.
_PRELIMINARY = "PRELIMINARY: not signed out by a pathologist."
_CORRECTION = "CORRECTION: this replaces the node's earlier report on this case."


class Oru(NamedTuple):
    control_id: str
    text: str


class _Observation(NamedTuple):
    value_type: str
    name: Code
    value: Code | str
    unit: Code | None = None


def control_id(summary_uid: str) -> str:
    return hashlib.sha256(summary_uid.encode()).hexdigest()[:_LONGEST_CONTROL_ID].upper()


def build_oru(path: Path, destination: Destination, settings: Settings, is_correction: bool) -> Oru:
    summary, case = Instance(path, dcmread(path), False), CaseResult.read(path.with_suffix(".json"))
    made_at = datetime.combine(DA(summary.text("ContentDate")), TM(summary.text("ContentTime"))).astimezone()
    time, status = f"{made_at:%Y%m%d%H%M%S%z}", "C" if is_correction else "P"
    identifier = control_id(summary.sop_uid)
    order_number = case.accession or summary.text("AccessionNumber") or summary.key.study_uid

    def field(value: Code | str | None) -> Value:
        if not isinstance(value, Code):
            return value or ""
        code = settings.codes.get(f"{value.scheme_designator}:{value.value}", value)
        return code.value, code.meaning, code.scheme_designator

    header: dict[int, Value] = {
        3: (destination.sending_application or settings.ae_title).split("^"),
        4: destination.sending_facility.split("^"),
        5: destination.receiving_application.split("^"),
        6: destination.receiving_facility.split("^"),
        7: time,
        9: ("ORU", "R01", "ORU_R01"),
        10: identifier,
        11: "P",
        12: "2.5.1",
        18: "UNICODE UTF-8",
    }
    segments: list[tuple[str, Mapping[int, Value]]] = [("MSH", header)]
    if meant(summary.text("PatientID")) and not case.has_conflict:
        segments.append(("PID", _patient(summary)))
    request = {1: "1", 2: order_number, 3: order_number, 4: field(codes.BIOPSY_REPORT)}
    segments.append(("OBR", request | {7: _day(summary, "StudyDate"), 22: time, 24: "SP", 25: status}))
    lines = [_PRELIMINARY, *[_CORRECTION] * is_correction, *_report_text(summary, case).splitlines()]
    observations = [
        *(("", observation) for observation in _observations(case)),
        *(
            (name, observation)
            for name, specimen in case.specimens.items()
            for observation in _observations(specimen)
        ),
        *(
            (str(number), _Observation("TX", codes.BIOPSY_REPORT, line))
            for number, line in enumerate(lines, 1)
        ),
    ]
    for number, (sub_id, (value_type, name, value, unit)) in enumerate(observations, 1):
        fields = {1: str(number), 2: value_type, 3: field(name), 4: sub_id, 5: field(value), 6: field(unit)}
        segments.append(("OBX", fields | {11: status}))
    return Oru(identifier, encode(segments))


def _patient(summary: Instance) -> dict[int, Value]:
    written = next(filter(None, summary.text("PatientName").split("=")), "")
    family, given, middle, prefix, suffix, *_ = [*written.split("^"), "", "", "", ""]
    name = family, given, middle, suffix, prefix
    return {
        1: "1",
        3: (summary.text("PatientID"), "", "", summary.text("IssuerOfPatientID")),
        5: name if any(name) else (*name, "", "U"),  # the field is required; U is "unspecified"
        7: _day(summary, "PatientBirthDate"),
        8: sex if (sex := summary.text("PatientSex")) in ("M", "F", "O") else "",
    }


def _day(summary: Instance, keyword: str) -> str:
    return day if re.fullmatch(r"[0-9]{8}", day := summary.text(keyword)) else ""


def _report_text(summary: Instance, case: CaseResult) -> str:
    if (path := summary.path.with_name(Kind.CASE_REPORT.file_name).with_suffix(".txt")).exists():
        return path.read_text("utf-8")
    # The first release stored no text.
    patient = Patient(summary.text("PatientID"), summary.text("PatientName"))
    return CaseReport(case, patient, summary.header.SoftwareVersions[-1]).as_text()


def _observations(found: Summary) -> Iterator[_Observation]:
    """What was not measured is left out."""
    yield _Observation("CWE", codes.FINDING, DIAGNOSES[found.status])
    score = found.highest_gleason_score
    if found.highest_isup:
        yield _grade(codes.GRADE_GROUP, found.highest_isup, score)
    if score:
        yield _Observation("NM", codes.GLEASON_SCORE, str(score.total))
        yield _Observation("CWE", codes.PRIMARY_PATTERN, codes.PATTERNS[score.primary])
        yield _Observation("CWE", codes.SECONDARY_PATTERN, codes.PATTERNS[score.secondary])
    if found.overall_isup:
        yield _grade(codes.OVERALL_GRADE, found.overall_isup, found.overall_gleason_score)
    judged = (
        (codes.POSITIVE_CORES[-1], found.positive_cores, None),
        (codes.TOTAL_CORES[-1], found.total_cores, None),
        (codes.CANCER_LENGTH, found.cancer_length_mm, codes.MILLIMETRE),
        (codes.TISSUE_LENGTH, found.tissue_length_mm, codes.MILLIMETRE),
        (codes.TISSUE_INVOLVED, found.involved_percent, codes.PERCENT),
        (codes.GREATEST_INVOLVEMENT, found.greatest_involvement_percent, codes.PERCENT),
        (codes.PATTERN_4_SHARE, found.pattern_4_percent, codes.PERCENT),
    )
    for name, number, unit in (
        *(judged if found.total_cores or found.highest_isup else ()),
        (codes.CORES_SUBMITTED, found.cores_submitted, None),
        (codes.SLIDES_NOT_ASSESSED, len(found.not_assessed), None),
    ):
        if number is not None:
            yield _Observation("NM", name, f"{number:g}", unit)
    for name, text in (
        (codes.BIOPSY_SITE, found.site),
        (codes.UNCERTAINTY, grade_doubt(found.possible_isup)),
        (
            codes.FINDINGS_OF,
            "The model, as corrected by a pathologist" if found.is_corrected else "The model",
        ),
    ):
        if text:
            yield _Observation("ST", name, text)


def _grade(name: Code, isup: int, score: GleasonScore | None) -> _Observation:
    """SNOMED's grade groups all name a score, so one without a score has only its text."""
    return _Observation(
        "CWE", name, codes.GRADE_GROUPS[score] if score else Code("", "", f"Grade group {isup}")
    )
