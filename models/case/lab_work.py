"""Says what the lab can do for a case before the pathologist sits down."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from models.base.reasons import ReasonCode, WarningCode
from models.case.cores import CaseCore
from models.case.findings import CaseFindings
from models.case.identity.identifiers import identifier_key
from models.case.orders import missing_lines
from models.case.slides import CaseSlide, Role, placed
from models.case.summary import Case

SMALL_FOCUS_MM = 1
_MENDED_BY_A_SCAN = {
    ReasonCode.NO_TISSUE,
    ReasonCode.TOO_COARSE,
    ReasonCode.GREYSCALE,
    ReasonCode.WRONG_COLOURS,
    ReasonCode.LABEL_ONLY,
    ReasonCode.UNREADABLE,
    ReasonCode.INCOMPLETE,
    ReasonCode.UNKNOWN_SCALE,
    ReasonCode.IMPLAUSIBLE_SCALE,
    ReasonCode.CONFLICTING_FILES,
    ReasonCode.TOO_LITTLE_JUDGED,
    ReasonCode.TOO_LITTLE_TISSUE,
    ReasonCode.OUT_OF_FOCUS,
    WarningCode.BLUR,
    WarningCode.PARTLY_JUDGED,
    WarningCode.PARTIAL_LEVEL,
}


class TaskKind(StrEnum):
    """The kinds of thing that the lab may be asked to do."""

    RESCAN = "rescan"
    MISSING_SLIDE = "missing_slide"
    STAIN_OR_LEVELS = "stain_or_levels"


@dataclass(frozen=True)
class Task:
    """One thing for the lab to do, about a slide or a block."""

    kind: TaskKind
    key: str  # stays the same while its case changes
    subject: str
    reason: str
    slide_number: int | None = None  # that shows why
    sections: frozenset[str] = frozenset()  # the slides of its block; one more meets the task


def lab_tasks(case: Case, findings: CaseFindings) -> list[Task]:
    """Return the slides to scan again and, once no more are expected, those missing and blocks to work up."""
    if findings.has_conflict:
        return []
    slides = placed(case.slides)
    roles = {slide.number: slide.part for slide in findings.slide_list}
    tasks = list(_rescans([slide for slide in slides if roles[slide.number] != Role.EXCLUDED], roles))
    if not (case.is_open and findings.is_partial):
        missing = missing_lines(case.labelling.order(findings.accession), slides, case.labelling)
        tasks += map(missing_slide, missing.values())
    return [*tasks, *_work_ups(slides, findings)]


def missing_slide(name: str) -> Task:
    """Return the task of finding an ordered slide, or specimen, of this name."""
    return Task(TaskKind.MISSING_SLIDE, identifier_key(name), name, "It was ordered, and has not come.")


def _rescans(slides: Sequence[CaseSlide], roles: dict[int | None, Role]) -> Iterator[Task]:
    """Yield each slide whose latest scan has a fault that another scan may mend."""
    latest = {slide.slide_key or slide.number: slide for slide in slides}
    for slide in latest.values():
        if slide.findings and roles[slide.number] in (Role.COUNTED, Role.NOT_ASSESSED):
            faults = (slide.findings.reason, *slide.findings.warnings)
            if why := [str(fault) for fault in faults if fault and fault.code in _MENDED_BY_A_SCAN]:
                yield Task(TaskKind.RESCAN, str(slide.number), slide.name, " ".join(why), slide.number)


def _work_ups(slides: Sequence[CaseSlide], findings: CaseFindings) -> Iterator[Task]:
    """Yield each block that has no immunostain, and whose worst finding is suspicious or a tiny cancer."""
    by_number = {slide.number: slide for slide in slides}
    other_stains = {slide.number for slide in findings.slide_list if slide.part == Role.OTHER_STAIN}
    blocks: dict[str, list[CaseCore]] = defaultdict(list)
    for core in findings.flagged_cores:
        blocks[_block_key(by_number[core.slide_number])].append(core)
    for key, cores in blocks.items():
        of_block = [slide for slide in slides if _block_key(slide) == key]
        is_stained = any(slide.origin.is_other_stain or slide.number in other_stains for slide in of_block)
        cancers = [core for core in cores if core.isup]
        if is_stained or any(not core.is_measured or core.extent_mm >= SMALL_FOCUS_MM for core in cancers):
            continue
        core, sections = cores[0], frozenset(str(slide.slide_key or slide.number) for slide in of_block)
        focus = f"A cancer of {core.cancer_length_mm:.1f} mm" if cancers else "A suspicious focus"
        name = _block_name(by_number[core.slide_number])
        yield Task(
            TaskKind.STAIN_OR_LEVELS, key, name, f"{focus} in {core.title}.", core.slide_number, sections
        )


def _block_key(slide: CaseSlide) -> str:
    """Return a key for a slide's block, or failing that for its specimen or for itself."""
    return " ".join(slide.block or ()) or identifier_key(slide.origin.specimen) or f"slide {slide.number}"


def _block_name(slide: CaseSlide) -> str:
    """Name the block that a slide was cut from, as well as it is known."""
    specimen, block = slide.origin.specimen, slide.origin.block
    if not block:
        return f"specimen {specimen}" if specimen else f"the block of {slide.name}"
    return f"block {block} of specimen {specimen}" if specimen else f"block {block}"
