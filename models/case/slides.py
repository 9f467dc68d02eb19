"""Decides the role of each slide in its case: whether it counts and, if not, why."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from models.base.reasons import Reason, ReasonCode, WarningCode
from models.case.blocks import match_cores, share_tissue
from models.case.cores import CaseCore, case_cores, whole_slide
from models.case.corrections import Correction
from models.case.history import SlideState, after_history
from models.case.identity.filing import Filing
from models.case.identity.identifiers import (
    Patient,
    are_different_patients,
    identifier_key,
    is_same_accession,
    meant,
)
from models.case.identity.origin import Origin, Scan
from models.case.identity.stain_names import is_well_known_stain
from models.grading.decision import ModelIdentity
from models.grading.findings import CoreFindings, Findings, not_assessed

NAMELESS = ReasonCode.CONFLICTING_IDENTITY.because("its barcode names no accession, so its case is not known")
_LEAST_RESCANNED_SHARE = 0.85
_MOST_SCANS_DIFFER_MM = 1.0  # in the length of one cancer


class Role(StrEnum):
    """What a slide is to its case. JSON holds it under the key `part`."""

    COUNTED = "counted"
    NOT_ASSESSED = "not_assessed"
    UNDER_WAY = "under_way"
    OTHER_STAIN = "other_stain"
    EXCLUDED = "excluded"  # by a pathologist
    REPLACED = "replaced"  # by another scan of the same slide
    LABEL = "label"  # of another slide
    SKIPPED = "skipped"  # by a site's rule


@dataclass(frozen=True)
class CaseSlide:
    """One scan as its case sees it: its findings, its identity and a pathologist's corrections."""

    name: str
    findings: Findings | None  # none while it is under way, or skipped
    origin: Origin = Origin()
    scan: Scan = Scan()
    patient: Patient = Patient()
    header_accession: str = ""
    barcode: str | None = None
    corrections: tuple[Correction, ...] = ()
    is_skipped: bool = False
    was_named_other_stain: bool = False  # when it was analysed, so that no pixel was read
    number: int | None = None  # in the node
    model: ModelIdentity | None = None  # that assessed it
    study_uid: str = ""
    former_block: tuple[str, str] | None = None  # that a pathologist has moved it out of

    @property
    def filing(self) -> Filing:
        """What decides the case that this slide belongs to."""
        return Filing(self.study_uid, self.header_accession, self.origin.accession, self.patient)

    @cached_property
    def accession(self) -> str | None:
        """The accession in its header, or else in its barcode."""
        return meant(self.header_accession) or self.origin.accession

    @property
    def is_nameless(self) -> bool:
        """Whether nothing says whose it is, and no pathologist has given it a specimen."""
        return not (self.accession or any(self.patient) or self.state.specimen)

    @property
    def reason(self) -> Reason | None:
        """Why the model declined it."""
        return self.findings.reason if self.findings else None

    @cached_property
    def model_cores(self) -> Sequence[CaseCore]:
        """Its cores as the model found them."""
        model = self.model.title if self.model else None
        return case_cores(self.findings, self.name, self.number, model) if self.findings else []

    @cached_property
    def state(self) -> SlideState:
        """The model's findings with its history of corrections applied."""
        are_sections = bool(self.findings and self.findings.serial_sections)
        whole = whole_slide(self.name, self.number)
        return after_history(whole, self.model_cores, are_sections, self.corrections)

    @cached_property
    def cores(self) -> Sequence[CaseCore]:
        """The cores that count on it, after a pathologist's corrections."""
        return self.state.distinct_cores

    @property
    def is_excluded(self) -> bool:
        """Whether a pathologist has taken the whole slide out of the case."""
        return self.state.is_excluded

    @property
    def is_assessed(self) -> bool:
        """Whether the model, or else a pathologist, has assessed it."""
        return bool(self.findings and (self.findings.cores or self.state.is_graded_whole))

    @property
    def is_partly_assessed(self) -> bool:
        """Whether the model could not see some of its tissue."""
        codes = self.findings.warning_codes if self.findings else ()
        return WarningCode.PARTLY_JUDGED in codes or WarningCode.PARTIAL_LEVEL in codes

    @cached_property
    def slide_key(self) -> tuple[str, ...] | None:
        """A key that all scans of one physical slide share, if its identifier names one."""
        origin = self.origin
        return (
            tuple(map(identifier_key, (origin.specimen, origin.block, origin.glass)))
            if origin.glass
            else None
        )

    @cached_property
    def block(self) -> tuple[str, str] | None:
        """A key that all levels of one block share.

        A specimen whose slides are numbered as levels, and name no block, has one block.
        """
        origin = self.origin
        if origin.block or (origin.specimen and origin.level):
            specimen = identifier_key(origin.specimen)
            return specimen, identifier_key(origin.block).removeprefix(f"{specimen} ")  # A1 is block 1 of A
        return None


def case_accession(slides: Sequence[CaseSlide]) -> str | None:
    """Return the accession that most slides name, so that a stray slide does not relabel a case."""
    named = [slide.accession for slide in slides if slide.accession and not slide.is_excluded]
    counts = Counter(map(identifier_key, named))
    return max(named, key=lambda accession: counts[identifier_key(accession)], default=None)


def case_patient(slides: Sequence[CaseSlide]) -> Patient:
    """Return the patient that most slides name."""
    patients = [slide.patient for slide in slides if not slide.is_excluded] or [Patient()]
    counts = Counter(patient.id or patient.name for patient in patients if any(patient))
    return max(patients, key=lambda patient: (counts[patient.id or patient.name], all(patient)))


def has_conflict(slides: Sequence[CaseSlide]) -> bool:
    """Tell whether the slides that are neither excluded nor skipped name different patients."""
    return are_different_patients(one.patient for one in slides if not one.is_excluded and not one.is_skipped)


def placed(slides: Sequence[CaseSlide]) -> list[CaseSlide]:
    """Return the slides with strays declined, and with moved ones in their new specimens."""
    accession = case_accession(slides)
    is_named_by_header = any(meant(slide.header_accession) for slide in slides)
    moved = (_moved(slide, slides) for slide in slides)
    return [_unless_half_assessed(_unless_stray(slide, accession, is_named_by_header)) for slide in moved]


def _moved(slide: CaseSlide, slides: Sequence[CaseSlide]) -> CaseSlide:
    """Return the slide in the specimen that it, or another that shows its tissue, was last moved to."""
    moves = [other.state.move for other in slides if other.state.move and _go_together(slide, other)]
    specimen = max(reversed(moves), key=lambda move: move.number).specimen if moves else None
    if not specimen or identifier_key(specimen) == identifier_key(slide.origin.specimen):
        return slide
    changes = {"specimen": specimen, "block": None, "level": None, "site": None}
    return replace(slide, origin=slide.origin.model_copy(update=changes), former_block=slide.block)


def _go_together(slide: CaseSlide, other: CaseSlide) -> bool:
    """Tell whether two scans are of one slide, or are levels that plainly show the same core."""
    if other is slide or (slide.slide_key and slide.slide_key == other.slide_key):
        return True
    homes = [one.block or identifier_key(one.origin.specimen) for one in (slide, other)]
    return bool(homes[0]) and homes[0] == homes[1] and share_tissue(slide.model_cores, other.model_cores)


def _unless_stray(slide: CaseSlide, accession: str | None, is_named_by_header: bool) -> CaseSlide:
    """Decline a slide that belongs to another accession, or that could belong to any in its rack."""
    if not slide.findings or not accession:
        return slide
    names = filter(None, (slide.origin.accession, slide.accession))
    if other := next((named for named in names if not is_same_accession(named, accession)), None):
        reason = ReasonCode.CONFLICTING_IDENTITY.because(f"it belongs to accession {other}, not {accession}")
    elif slide.is_nameless and not is_named_by_header:  # the study may be a whole rack
        reason = NAMELESS
    else:
        return slide
    exclusions = slide.corrections if slide.is_excluded else ()
    return replace(slide, findings=not_assessed(reason), origin=Origin(), corrections=exclusions)


def _unless_half_assessed(slide: CaseSlide) -> CaseSlide:
    """Decline a partly assessed slide whose flagged cores a pathologist has all cleared.

    A word on single cores says nothing of the tissue that nobody saw.
    """
    is_cleared = slide.state.is_regraded and not any(core.status.is_flagged for core in slide.cores)
    if slide.is_partly_assessed and is_cleared and not slide.state.is_graded_whole:
        reason = ReasonCode.TOO_LITTLE_JUDGED.because("no cancer is left, and some tissue was never assessed")
        return replace(slide, findings=not_assessed(reason))
    return slide


def role_of(slide: CaseSlide, slides: Sequence[CaseSlide], names_one_slide: bool) -> Role:
    """Decide whether a slide counts in its case and, if not, what else it is.

    With `names_one_slide`, the site's barcodes or its LIS vouch that no other slide has this identifier.
    """
    if slide.is_excluded:
        return Role.EXCLUDED
    if slide.is_skipped:
        return Role.SKIPPED
    others = [other for other in slides if other is not slide and not other.is_excluded]
    judged = [other for other in others if other.is_assessed and not other.origin.is_other_stain]
    has_assessed_level = bool(slide.block) and any(other.block == slide.block for other in judged)
    if slide.origin.is_other_stain and not slide.state.is_graded_whole:
        may_be_h_and_e = slide.findings and WarningCode.UNFAMILIAR_STAIN in slide.findings.warning_codes
        if (has_assessed_level and not may_be_h_and_e) or is_well_known_stain(slide.origin.stain):
            return Role.OTHER_STAIN
        if slide.findings:
            return Role.COUNTED if slide.is_assessed else Role.NOT_ASSESSED
    if not slide.findings:
        return Role.UNDER_WAY
    scans = [other for other in judged if slide.slide_key and other.slide_key == slide.slide_key]
    if slide.is_assessed:
        rescans = (other for other in scans if names_one_slide or _is_same_specimen(other.scan, slide.scan))
        is_overruled = any(_overrules(other, slide) for other in rescans)
        return Role.REPLACED if is_overruled else Role.COUNTED
    code = slide.findings.reason_code
    if code == ReasonCode.OTHER_STAIN and has_assessed_level and not slide.was_named_other_stain:
        return Role.OTHER_STAIN
    if code == ReasonCode.LABEL_ONLY and any(is_label_of(slide, other) for other in others):
        return Role.LABEL
    # Two slides may share an identifier, so that alone lets no assessed scan stand for one that was not.
    if any(names_one_slide or _is_rescan(other.scan, slide.scan) for other in scans):
        return Role.REPLACED
    return Role.NOT_ASSESSED


def is_label_of(label: CaseSlide, slide: CaseSlide) -> bool:
    """Tell whether a series that holds only a label belongs to this slide."""
    if not slide.findings or slide.findings.reason_code == ReasonCode.LABEL_ONLY:
        return False
    frame = label.scan.frame_of_reference_uid
    return bool(
        (frame and frame == slide.scan.frame_of_reference_uid)
        or (label.slide_key and label.slide_key == slide.slide_key)
    )


def _overrules(scan: CaseSlide, other: CaseSlide) -> bool:
    """Tell whether a scan stands for another of its slide: it was corrected last, or else is sharp."""
    mine, theirs = scan.state.regrading, other.state.regrading
    if theirs:
        return mine is not None and mine.number > theirs.number
    return _is_sharp_rescan(scan, other) or (mine is not None and _was_seen_on(scan, other))


def _was_seen_on(corrected: CaseSlide, other: CaseSlide) -> bool:
    """Tell whether a pathologist who corrected one scan has answered all that another scan raises.

    They have not if the other has a further or a worse core, or is sharp where they changed only parts of a
    blurred one.
    """
    assert corrected.findings
    assert other.findings
    seen, shown = corrected.findings.cores, other.findings.cores
    if not other.findings.status.is_flagged:
        return not seen or len(shown) <= len(seen)
    is_sharper = corrected.findings.is_blurred and not other.findings.is_blurred
    if is_sharper and not corrected.state.is_graded_whole:
        return False
    pairs = [dict(group) for group in match_cores([seen, shown], are_levels=True).groups]
    return all(0 in pair and not _is_worse(shown[pair[1]], seen[pair[0]]) for pair in pairs if 1 in pair)


def _is_worse(core: CoreFindings, other: CoreFindings) -> bool:
    """Tell whether one scan of a core shows a worse status, a higher grade group or much more cancer."""
    return (
        core.status.severity > other.status.severity
        or (core.isup or 0) > (other.isup or 0)
        or core.cancer_length_mm > other.cancer_length_mm + _MOST_SCANS_DIFFER_MM
    )


def _is_sharp_rescan(sharp: CaseSlide, blurred: CaseSlide) -> bool:
    """Tell whether the second scan is blurred, and the first is not and shows all its cores."""
    if not (sharp.findings and blurred.findings and blurred.findings.is_blurred) or sharp.findings.is_blurred:
        return False
    sharp_mm2, blurred_mm2 = (
        sum(core.tissue_area_mm2 or 0 for core in findings.cores)
        for findings in (sharp.findings, blurred.findings)
    )
    has_every_core = len(sharp.findings.cores) >= len(blurred.findings.cores)
    return has_every_core and sharp_mm2 >= _LEAST_RESCANNED_SHARE * blurred_mm2


def _is_same_specimen(scan: Scan, other: Scan) -> bool:
    return bool(scan.specimen_uid) and scan.specimen_uid == other.specimen_uid


def _is_rescan(later: Scan, first: Scan) -> bool:
    """Tell whether the first scan was made later, and of the same specimen."""
    is_later = first.acquired_at and later.acquired_at and later.acquired_at > first.acquired_at
    return bool(is_later) and _is_same_specimen(later, first)
