"""Says what a case is. Pages, exports and every report show this answer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from models.base.reasons import Reason, ReasonCode
from models.case.counting import count_cores, grouped_by_block
from models.case.findings import CaseFindings, ListedSlide, Summary
from models.case.identity.filing import group_into_cases
from models.case.identity.identifiers import are_different_patients, identifier_key, natural_order
from models.case.identity.labelling import Labelling, OrderLine
from models.case.orders import cores_submitted, missing_lines, names_its_slides
from models.case.report import CaseReport
from models.case.slides import CaseSlide, Role, case_accession, case_patient, placed, role_of
from models.case.strays import Neighbour, strays_of
from models.case.tally import Tally, added
from models.grading.findings import Status, not_assessed

UNKNOWN_GROUPING = "Not every slide names its block. Those are counted one by one, so levels may count twice."
_CONFLICT = ReasonCode.CONFLICTING_IDENTITY.because("the case's slides name different patients")
_NOT_RECEIVED = ReasonCode.INCOMPLETE.because("the LIS names it, and it was not received")
_IN_THE_CASE = Role.COUNTED, Role.NOT_ASSESSED, Role.UNDER_WAY


@dataclass(frozen=True)
class Case:
    """All that is known of a case: its slides, and what else may belong to it."""

    slides: Sequence[CaseSlide]
    labelling: Labelling = field(default_factory=Labelling)
    neighbours: Sequence[Neighbour] = ()  # slides of other cases; those that may belong here hold it up
    absent: Sequence[tuple[str, Reason]] = ()  # what may belong to the case but has no result, and why
    is_open: bool = False  # a slide has come lately, so more may
    warnings: Sequence[str] = ()
    accession: str | None = None  # for when no slide is left to name it
    awaited: Sequence[str] = ()  # known to be on their way


@dataclass
class _Group:
    """A row of the report: a specimen, or a block or glass whose specimen is not known."""

    name: str
    slides: list[tuple[CaseSlide, Role]] = field(default_factory=list)
    order: list[OrderLine] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    def having(self, *parts: Role) -> list[CaseSlide]:
        return [slide for slide, part in self.slides if part in parts]


def cases_among(
    slides: Sequence[CaseSlide], labelling: Labelling, absent: Sequence[tuple[str, Reason]]
) -> Iterator[tuple[list[int], Case]]:
    """Sort slides into cases, and yield each with the indices of its slides. `absent` holds up them all."""
    groups = group_into_cases([slide.filing for slide in slides])
    accessions = [case_accession([slides[index] for index in group]) for group in groups]
    out_of_place = {
        index: Neighbour(slides[index], accession)
        for group, accession in zip(groups, accessions, strict=True)
        for index in group
        if not slides[index].accession or slides[index].filing.claimed_key != identifier_key(accession)
    }
    for group, accession in zip(groups, accessions, strict=True):
        neighbours = (
            [other for index, other in out_of_place.items() if index not in group] if accession else []
        )
        yield group, Case([slides[index] for index in group], labelling, neighbours, absent)


def case_report(case: Case) -> CaseReport:
    """Assemble a case from its slides. Every page, export and message shows this answer."""
    return CaseReport(case_findings(case), case_patient(case.slides), ", ".join(_models(case.slides)))


def case_findings(case: Case) -> CaseFindings:
    slides, accession = placed(case.slides), case_accession(case.slides) or case.accession or None
    named = (slide.patient for slide in slides if not slide.is_excluded and not slide.is_skipped)
    if has_conflict := are_different_patients(named):
        slides = [_declined(slide) for slide in slides]
    parts = [
        (slide, role_of(slide, slides, case.labelling.names_one_slide(slide.barcode))) for slide in slides
    ]
    spellings = (accession, *(slide.origin.accession for slide in slides))  # the header's, or the barcodes'
    order = () if has_conflict else next(filter(None, map(case.labelling.order, spellings)), ())
    missing = missing_lines(order, slides, case.labelling)
    whole = _Group("", parts, list(order), list(missing.values()))
    specimens, loose = _groups(parts, order, missing)
    groups = [*specimens, *loose]
    counts = [count_cores(group.having(Role.COUNTED)) for group in groups]
    rows = [_summary(group, count.tally, case.is_open) for group, count in zip(groups, counts, strict=True)]

    awaited = [*(slide.name for slide in whole.having(Role.UNDER_WAY)), *case.awaited]
    awaited += whole.missing if case.is_open else []  # afterwards they count as not assessed
    is_partial = bool(awaited or missing) or (case.is_open and not names_its_slides(order))
    absent = [*case.absent, *strays_of(accession, case.slides, case.neighbours)]
    summary = _summary(whole, added([count.tally for count in counts]), case.is_open, absent, is_partial)
    warnings = [UNKNOWN_GROUPING] if _may_count_twice(groups, loose) else []
    for group, row, count in zip(groups, rows, counts, strict=True):
        warnings += _group_warnings(group, row, count.is_sure)
    if len(models := _models(whole.having(Role.COUNTED))) > 1:
        warnings.append(f"The slides were judged by different models: {', '.join(models)}.")
    corrections = [f"{slide.name}: {change}" for slide in case.slides for change in slide.corrections]
    return CaseFindings(
        **dict(summary) | {"site": None},
        accession=accession,
        is_partial=is_partial,
        has_conflict=has_conflict,
        specimens={group.name: row for group, row in zip(specimens, rows, strict=False)},
        without_specimen={group.name: row for group, row in zip(loose, rows[len(specimens) :], strict=True)},
        slide_list=[_listed(slide, part) for slide, part in parts],
        awaited=awaited,
        other_stains=[
            f"{slide.name}: {slide.origin.stain if slide.origin.is_other_stain else 'not H&E by its colours'}"
            for slide in whole.having(Role.OTHER_STAIN)
        ],
        corrections=corrections,
        uncorrected=_uncorrected(case) if corrections else None,
        warnings=[*warnings, *_slide_warnings(whole, case.labelling), *case.warnings],
    )


def _models(slides: Sequence[CaseSlide]) -> list[str]:
    return sorted({slide.model for slide in slides if slide.model})


def _declined(slide: CaseSlide) -> CaseSlide:
    if slide.is_excluded or not slide.findings:
        return slide
    return CaseSlide(slide.name, not_assessed(_CONFLICT), number=slide.number)


def _uncorrected(case: Case) -> Summary:
    found = case_findings(replace(case, slides=[replace(slide, corrections=()) for slide in case.slides]))
    return Summary(**{name: getattr(found, name) for name in Summary.model_fields})


def _groups(
    parts: Sequence[tuple[CaseSlide, Role]], order: Sequence[OrderLine], missing: dict[OrderLine, str]
) -> tuple[list[_Group], list[_Group]]:
    specimens: dict[str, _Group] = {}

    def specimen(name: str) -> _Group:
        return specimens.setdefault(identifier_key(name), _Group(name))

    for line in (line for line in order if line.specimen):
        specimen(line.specimen or "").order.append(line)
        specimen(line.specimen or "").missing += [missing[line]] if line in missing else []
    for slide, part in parts:
        if slide.origin.specimen and part not in (Role.LABEL, Role.SKIPPED):
            specimen(slide.origin.specimen).slides.append((slide, part))
    part_by_slide = {id(slide): part for slide, part in parts}
    unplaced = [slide for slide, part in parts if part in _IN_THE_CASE and not slide.origin.specimen]
    loose: list[_Group] = []
    for block in grouped_by_block(unplaced):
        name = block[0].origin.block or block[0].name
        if any(group.name == name for group in loose):
            name = f"{name} ({len(loose) + 1})"
        loose.append(_Group(name, [(slide, part_by_slide[id(slide)]) for slide in block]))
    return sorted(specimens.values(), key=lambda group: natural_order(group.name)), loose


def _summary(
    group: _Group,
    tally: Tally,
    is_open: bool,
    absent: Sequence[tuple[str, Reason]] = (),
    is_partial: bool = False,
) -> Summary:
    unjudged = [(slide.name, slide.reason) for slide in group.having(Role.NOT_ASSESSED)]
    unjudged += [*absent, *((name, _NOT_RECEIVED) for name in group.missing if not is_open)]
    is_whole = not (unjudged or is_partial or group.missing or group.having(Role.UNDER_WAY))
    highest, (overall_isup, overall_score) = tally.highest, tally.overall or (None, None)
    status = Status.BENIGN if is_whole and tally.is_judged else Status.NOT_ASSESSED
    unless_cancer = 0 if status == Status.BENIGN else None
    cancer_mm, tissue_mm = tally.cancer_length_mm, tally.tissue_length_mm
    involved = None if cancer_mm is None or not tissue_mm else min(100 * cancer_mm / tissue_mm, 100)
    sites = (*(line.site for line in group.order), *(slide.origin.site for slide, _ in group.slides))
    glasses = {slide.glass or id(slide) for slide in group.having(Role.COUNTED)}
    return Summary(
        status=Status.CANCER if highest else status,
        highest_isup=highest.isup if highest else unless_cancer,
        highest_gleason_score=highest.score if highest else None,
        overall_isup=overall_isup or unless_cancer,
        overall_gleason_score=overall_score,
        possible_isup=highest.possible_isup if highest else None,
        pattern_4_percent=tally.percent_of(4),
        pattern_5_percent=tally.percent_of(5),
        positive_cores=tally.positive_cores,
        total_cores=tally.total_cores,
        cores_submitted=cores_submitted(group.order),
        cancer_length_mm=cancer_mm and round(cancer_mm, 2),
        tissue_length_mm=tissue_mm and round(tissue_mm, 2),
        involved_percent=_whole_percent(involved),
        greatest_involvement_percent=_whole_percent(tally.greatest_involvement_percent),
        slides=len(glasses) + len(group.having(Role.NOT_ASSESSED)) + len(absent),
        not_assessed=[f"{name}: {reason}" for name, reason in unjudged],
        site=next(filter(None, sites), None),
        is_corrected=any(slide.corrections for slide, _ in group.slides),
    )


def _whole_percent(percent: float | None) -> int | None:
    """Any cancer is at least 1%."""
    return None if percent is None else max(round(percent), 1) if percent else 0


def _listed(slide: CaseSlide, part: Role) -> ListedSlide:
    where = slide.origin.model_dump(include={"specimen", "block", "level", "stain"})
    return ListedSlide(name=slide.name, number=slide.number, part=part, **where)


def _may_count_twice(groups: Sequence[_Group], loose: Sequence[_Group]) -> bool:
    has_no_block = any(not slide.block for group in loose for slide in group.having(Role.COUNTED))
    return has_no_block and sum(bool(group.having(Role.COUNTED)) for group in groups) > 1


def _group_warnings(group: _Group, row: Summary, is_sure: bool) -> Iterator[str]:
    if not is_sure:
        yield f"{group.name}: it is unsure which cores its slides share. Check the count."
    is_whole = row.total_cores and not (row.not_assessed or group.missing or group.having(Role.UNDER_WAY))
    if is_whole and row.cores_submitted not in (None, row.total_cores):
        yield f"{group.name}: cores found: {row.total_cores}; submitted: {row.cores_submitted}."
    if not group.having(*_IN_THE_CASE) and not group.missing:
        yield f"{group.name}: no H&E slide of it counts, so nothing is said of it."


def _slide_warnings(whole: _Group, labelling: Labelling) -> Iterator[str]:
    scans = defaultdict(list)
    for slide in whole.having(Role.COUNTED, Role.REPLACED):
        scans[slide.glass or id(slide)].append(slide)
    names_by_warning: dict[str, dict[str, None]] = defaultdict(dict)
    for slide in whole.having(Role.COUNTED):
        assert slide.findings
        texts = list(map(str, slide.findings.warnings))
        if (labelling.pattern or labelling.lines) and not labelling.is_known(slide.barcode):
            texts.append("Its identifier fits neither the barcode pattern nor the LIS's table.")
        for text in texts:
            names_by_warning[text][slide.name] = None
    yield from (f"{', '.join(names)}: {text}" for text, names in names_by_warning.items())
    for first, *others in (same for same in scans.values() if len(same) > 1):
        reasons = "".join(
            f" One was not assessed ({scan.reason})." for scan in (first, *others) if scan.reason
        )
        yield f"{first.name}: {1 + len(others)} scans have this identifier, and count as one glass.{reasons}"
