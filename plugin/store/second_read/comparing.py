"""Keeps a case's discrepancies, and its pairs for the Site page, in step with its diagnosis."""

import hashlib
from collections.abc import Iterator, Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from dicom_io.tables.rows import patient_key
from models.base.reasons import ReasonCode
from models.case.diagnoses import ASAP, SignOut
from models.case.findings import CaseFindings
from models.case.identity.identifiers import (
    Patient,
    are_different_patients,
    identifier_key,
    is_same_accession,
    meant,
)
from models.case.second_read import (
    Comparison,
    Discrepancy,
    compare,
    discrepancies,
    model_findings,
)
from models.case.slides import CaseSlide
from models.grading.findings import Findings, Status, not_assessed
from plugin.store.case.whole_case import WholeCase
from plugin.store.schema import CaseRow
from plugin.store.second_read.tables import CORES, ClosureRow, DiagnosisRow, DiscrepancyRow, SignedPairRow

_NOT_ALL = ReasonCode.INCOMPLETE.because("not all of its tissue was assessed")
_BULK = {"cores", "foci", "warnings", "warning_codes"}


def patient_key_of(patient_id: str) -> str:
    """Return the key under which a diagnosis and a case name the same patient. It is empty for none."""
    return identifier_key(patient_key(meant(patient_id) or ""))


def sign_out_of(session: Session, case: CaseRow) -> SignOut | None:
    """Return a case's diagnosis, or None if there is none that is surely its patient's.

    Where either side names no patient, the accession must belong to this case alone.
    """
    rows = session.scalars(select(DiagnosisRow).filter_by(accession_key=case.accession_key)).all()
    if not rows or case.has_conflict:
        return None
    others = select(CaseRow.patient_id).filter_by(accession_key=case.accession_key)
    rivals = session.scalars(others.where(CaseRow.id != case.id, CaseRow.slides.any())).all()
    by_patient, own = {row.patient_key: row.sign_out for row in rows}, patient_key_of(case.patient_id)
    if own and (named := by_patient.get(own)):
        is_unique = own not in map(patient_key_of, rivals)
        return named if is_unique or named.patient_id == case.patient_id else None
    if rivals:
        return None
    return rows[0].sign_out if not own and len(rows) == 1 else by_patient.get("")


def compare_with_diagnosis(session: Session, case: CaseRow, whole: WholeCase) -> None:
    """Mark what is signed out of a case, and store its discrepancies and pairs anew."""
    sign_out = sign_out_of(session, case) if whole.slides else None
    # A specimen that the diagnosis leaves out may still be on someone's desk.
    comparisons = compare(sign_out, whole.report.case) if sign_out else []
    unsigned = {identifier_key(one.specimen) for one in comparisons if not one.signed}
    ordered = {identifier_key(line.specimen) for line in whole.case.labelling.order(case.accession)}
    if whole.slides:  # an emptied case must still take back what a silent destination has had
        case.is_signed_out = bool(sign_out and sign_out.is_complete) and unsigned.isdisjoint(ordered)
    case.is_unblinded = bool(sign_out) and case.is_signed_out and not unsigned
    for row, slide in zip(whole.slides, whole.case.slides, strict=True):
        row.is_signed_out = case.is_signed_out and _belongs(slide, case)
        row.is_unblinded = case.is_unblinded and row.is_signed_out
    for table in (DiscrepancyRow, SignedPairRow):
        session.execute(delete(table).filter_by(case_id=case.id))
    if not sign_out:
        return
    findings = model_findings(whole.case) if whole.report.case.corrections else whole.report.case
    closures = session.scalars(select(ClosureRow).filter_by(case_id=case.id)).all()
    for discrepancy in discrepancies(sign_out, findings):
        found = _row_of(discrepancy, whole.case.slides)
        found.case_id, found.is_open = case.id, not _was_seen(found, closures)
        session.add(found)
    if case.is_signed_out:
        session.add_all(_pairs(case, sign_out, findings, whole))


def _belongs(slide: CaseSlide, case: CaseRow) -> bool:
    """Tell whether a slide names no other accession or patient than the case that it is filed in."""
    accessions = filter(None, (slide.accession, slide.origin.accession))
    patients = slide.patient, Patient(case.patient_id, case.patient_name)
    is_of_case = all(is_same_accession(accession, case.accession) for accession in accessions)
    return is_of_case and not are_different_patients(patients)


def _row_of(discrepancy: Discrepancy, slides: Sequence[CaseSlide]) -> DiscrepancyRow:
    """Return a discrepancy's row. Its evidence names a core alike in all scans of its slide."""
    keys = {slide.number: slide.slide_key or slide.number for slide in slides}
    evidence = {f"{keys[core.slide_number]} {core.core}": core.isup or 0 for core in discrepancy.cores}
    signed = str(discrepancy.signed) if discrepancy.signed else None
    shown = discrepancy.kind, discrepancy.specimen, signed, evidence
    return DiscrepancyRow(
        kind=discrepancy.kind,
        specimen=discrepancy.specimen,
        signed=signed,
        is_cancer=discrepancy.is_cancer,
        suspicion=discrepancy.suspicion,
        evidence=evidence,
        fingerprint=hashlib.sha256(repr(shown).encode()).hexdigest()[:16],
        document=CORES.dump_json(list(discrepancy.cores)).decode(),
    )


def _was_seen(discrepancy: DiscrepancyRow, closures: Sequence[ClosureRow]) -> bool:
    """Tell whether people have closed all that a discrepancy shows: no core of it is new, or worse since.

    A closing holds for the diagnosis that it was about, and for an amendment of that to ASAP.
    """
    seen = [
        closure.evidence
        for closure in closures
        if closure.user and closure.kind == discrepancy.kind
        if closure.signed == discrepancy.signed or (closure.signed and discrepancy.signed == str(ASAP))
    ]
    return all(
        any(core in evidence and evidence[core] >= isup for evidence in seen)
        for core, isup in discrepancy.evidence.items()
    )


def _pairs(
    case: CaseRow, sign_out: SignOut, findings: CaseFindings, whole: WholeCase
) -> Iterator[SignedPairRow]:
    """Yield the pair of each diagnosis that is known to be of tissue which one model alone has had.

    Tissue with an excluded core has none, since its slide's figures still hold that core.
    """
    results = {slide.id: slide.current for slide in whole.slides if slide.current}
    trimmed = {one.number for one in whole.case.slides if any(fix.is_excluded for fix in one.corrections)}
    for comparison in compare(sign_out, findings):
        if any(slide.number in trimmed for slide in comparison.slides):
            continue
        rows = [results[slide.number] for slide in comparison.slides if slide.number in results]
        if comparison.signed and comparison.is_exact and len({row.model_id for row in rows}) == 1:
            worst = max(rows, key=lambda row: _severity(row.result))
            yield SignedPairRow(
                case_id=case.id,
                model_id=worst.result.model.id,
                result_id=worst.id,
                specimen=comparison.specimen,
                scanner=" + ".join(sorted({row.result.scan.scanner or "" for row in rows} - {""})),
                signed=str(comparison.signed),
                findings=_pooled(comparison, [row.result for row in rows]).model_dump_json(exclude=_BULK),
            )


def _severity(findings: Findings) -> tuple[float, ...]:
    """Return what orders slides from benign to worst."""
    return findings.status.severity, findings.isup or 0, findings.cancer_probability or 0


def _pooled(comparison: Comparison, slides: Sequence[Findings]) -> Findings:
    """Return the findings of the worst slide, with the highest probability of any."""
    if comparison.status == Status.NOT_ASSESSED:
        return not_assessed(next(filter(None, (slide.reason for slide in slides)), _NOT_ALL))
    worst = max((slide for slide in slides if slide.status != Status.NOT_ASSESSED), key=_severity)
    probability = max(slide.cancer_probability or 0 for slide in slides)
    return Findings(**dict(worst) | {"cancer_probability": probability, "cancer_length_mm": None})
