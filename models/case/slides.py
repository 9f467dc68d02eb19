"""The part that each slide has in its case."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from models.base.reasons import Reason, ReasonCode
from models.case.corrections import Correction, combined
from models.case.identity.identifiers import Patient, identifier_key, is_same_accession, meant
from models.case.identity.origin import Origin, Scan
from models.grading.findings import Findings, not_assessed


class Part(StrEnum):
    COUNTED = "counted"
    NOT_ASSESSED = "not_assessed"
    UNDER_WAY = "under_way"
    OTHER_STAIN = "other_stain"
    EXCLUDED = "excluded"  # by a pathologist
    REPLACED = "replaced"  # by another scan of its glass
    LABEL = "label"  # of another slide
    SKIPPED = "skipped"  # by a site's rule


@dataclass(frozen=True)
class CaseSlide:
    name: str
    findings: Findings | None  # none while it is under way, or skipped
    origin: Origin = Origin()
    scan: Scan = Scan()
    patient: Patient = Patient()
    header_accession: str = ""
    barcode: str | None = None
    corrections: tuple[Correction, ...] = ()
    is_skipped: bool = False
    number: int | None = None  # in the node
    model: str | None = None  # that judged it

    @property
    def accession(self) -> str | None:
        return meant(self.header_accession) or self.origin.accession

    @property
    def reason(self) -> Reason | None:
        return self.findings.reason if self.findings else None

    @property
    def is_excluded(self) -> bool:
        return combined(self.corrections).is_excluded

    @property
    def is_judged(self) -> bool:
        """By the model, or else by a pathologist."""
        return bool(self.findings and (self.findings.cores or combined(self.corrections).grade))

    @property
    def is_regraded(self) -> bool:
        return any(correction.changes_numbers or correction.core for correction in self.corrections)

    @property
    def glass(self) -> tuple[str, ...] | None:
        origin = self.origin
        return (
            tuple(map(identifier_key, (origin.specimen, origin.block, origin.glass)))
            if origin.glass
            else None
        )

    @property
    def block(self) -> tuple[str, str] | None:
        """A specimen whose slides are numbered as levels, and name no block, has one block."""
        origin = self.origin
        if origin.block or (origin.specimen and origin.level):
            return identifier_key(origin.specimen), identifier_key(origin.block)
        return None


def case_accession(slides: Sequence[CaseSlide]) -> str | None:
    """That of most slides, and of the first in a tie, so that a stray slide does not relabel a case."""
    named = [slide.accession for slide in slides if slide.accession and not slide.is_excluded]
    counts = Counter(map(identifier_key, named))
    return max(named, key=lambda accession: counts[identifier_key(accession)], default=None)


def case_patient(slides: Sequence[CaseSlide]) -> Patient:
    patients = [slide.patient for slide in slides if not slide.is_excluded] or [Patient()]
    counts = Counter(patient.id or patient.name for patient in patients if any(patient))
    return max(patients, key=lambda patient: (counts[patient.id or patient.name], all(patient)))


def placed(slides: Sequence[CaseSlide]) -> list[CaseSlide]:
    """With strays declined, and with the slides that a pathologist has moved in their new specimens."""
    accession = case_accession(slides)
    moves = {
        slide.glass or id(slide): specimen
        for slide in slides
        if (specimen := combined(slide.corrections).specimen)
    }
    return [_unless_stray(_moved(slide, moves.get(slide.glass or id(slide))), accession) for slide in slides]


def _moved(slide: CaseSlide, specimen: str | None) -> CaseSlide:
    if not specimen or identifier_key(specimen) == identifier_key(slide.origin.specimen):
        return slide
    changes = {"specimen": specimen, "block": None, "level": None, "site": None}
    return replace(slide, origin=slide.origin.model_copy(update=changes))


def _unless_stray(slide: CaseSlide, accession: str | None) -> CaseSlide:
    for named in (slide.origin.accession, slide.accession):
        if slide.findings and accession and named and not is_same_accession(named, accession):
            reason = ReasonCode.CONFLICTING_IDENTITY.because(
                f"it belongs to accession {named}, not {accession}"
            )
            exclusions = tuple(correction for correction in slide.corrections if slide.is_excluded)
            return replace(slide, findings=not_assessed(reason), origin=Origin(), corrections=exclusions)
    return slide


def part_of(slide: CaseSlide, slides: Sequence[CaseSlide], names_one_glass: bool) -> Part:
    """`names_one_glass`: the site's barcodes or its LIS vouch that no other glass has this identifier."""
    if slide.is_excluded:
        return Part.EXCLUDED
    if slide.is_skipped:
        return Part.SKIPPED
    if slide.origin.is_other_stain and not combined(slide.corrections).grade:
        return Part.OTHER_STAIN
    if not slide.findings:
        return Part.UNDER_WAY
    others = [other for other in slides if other is not slide and not other.is_excluded]
    judged = [other for other in others if other.is_judged and not other.origin.is_other_stain]
    scans = [other for other in judged if slide.glass and other.glass == slide.glass]
    if slide.is_judged:
        is_overruled = not slide.is_regraded and any(other.is_regraded for other in scans)
        return Part.REPLACED if is_overruled else Part.COUNTED
    code = slide.findings.reason_code
    if code == ReasonCode.OTHER_STAIN and slide.block and any(other.block == slide.block for other in judged):
        return Part.OTHER_STAIN
    if code == ReasonCode.LABEL_ONLY and any(is_label_of(slide, other) for other in others):
        return Part.LABEL
    # Two slides may share an identifier, so that alone lets no judged scan stand for one that was not.
    if any(names_one_glass or _is_rescan(other.scan, slide.scan) for other in scans):
        return Part.REPLACED
    return Part.NOT_ASSESSED


def is_label_of(label: CaseSlide, slide: CaseSlide) -> bool:
    if not slide.findings or slide.findings.reason_code == ReasonCode.LABEL_ONLY:
        return False
    frame = label.scan.frame_of_reference_uid
    return bool(
        (frame and frame == slide.scan.frame_of_reference_uid) or (label.glass and label.glass == slide.glass)
    )


def _is_rescan(later: Scan, first: Scan) -> bool:
    return bool(
        first.specimen_uid
        and first.specimen_uid == later.specimen_uid
        and first.acquired_at
        and later.acquired_at
        and later.acquired_at > first.acquired_at
    )
