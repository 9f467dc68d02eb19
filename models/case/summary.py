"""Assembles a case from its slides. Pages, exports and every report show this answer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from models.base.reasons import Reason, ReasonCode, WarningCode
from models.case.counting import count_cores, grouped_by_block
from models.case.features import Entry
from models.case.findings import CaseFindings, ListedSlide, Summary
from models.case.identity.filing import group_into_cases
from models.case.identity.identifiers import identifier_key, natural_order
from models.case.identity.labelling import Labelling, OrderLine
from models.case.orders import cores_submitted, missing_lines, names_its_slides
from models.case.report import CaseReport
from models.case.slides import CaseSlide, Role, case_accession, case_patient, has_conflict, placed, role_of
from models.case.strays import Neighbour, strays_of
from models.case.tally import Overall, Tally, added
from models.grading.core_findings import percent_involved, severity
from models.grading.decision import ModelIdentity
from models.grading.findings import Status, not_assessed

UNKNOWN_GROUPING = "Not every slide names its block. Those are counted one by one, so levels may count twice."
_CONFLICT = ReasonCode.CONFLICTING_IDENTITY.because("the case's slides name different patients")
_NOT_RECEIVED = ReasonCode.INCOMPLETE.because("the LIS names it, and it was not received")
_VOID = ". What this says of cancer no longer applies."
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
    """A row of the report: a specimen, or a block or slide whose specimen is not known."""

    name: str
    slides: list[tuple[CaseSlide, Role]] = field(default_factory=list)
    order: list[OrderLine] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    def having(self, *parts: Role) -> list[CaseSlide]:
        """Return its slides that have one of these roles."""
        return [slide for slide, part in self.slides if part in parts]

    @property
    def blocks_without_h_and_e(self) -> list[str]:
        """The names of its blocks of which only another stain counts, if every slide's block is known."""
        sections = self.having(*_IN_THE_CASE)
        if not sections or not all(slide.origin.block for slide in sections):
            return []
        blocks = {slide.block for slide in sections}
        stained = (slide for slide in self.having(Role.OTHER_STAIN) if slide.block not in blocks)
        return sorted({slide.origin.block or "" for slide in stained} - {""})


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
    return CaseReport(
        case_findings(case),
        case_patient(case.slides),
        ", ".join(model.title for model in _models(case.slides)),
    )


def case_findings(case: Case) -> CaseFindings:
    """Work out a case's findings: place its slides, count each core once, and sum up each specimen."""
    slides, accession = placed(case.slides), case_accession(case.slides) or case.accession or None
    if is_mixed := has_conflict(slides):
        slides = [_declined(slide) for slide in slides]
    parts = [
        (slide, role_of(slide, slides, case.labelling.names_one_slide(slide.barcode))) for slide in slides
    ]
    spellings = (accession, *(slide.origin.accession for slide in slides))  # the header's, or the barcodes'
    order = () if is_mixed else next(filter(None, map(case.labelling.order, spellings)), ())
    missing = missing_lines(order, slides, case.labelling)
    whole = _Group("", parts, list(order), list(missing.values()))
    specimens, loose = _groups(parts, order, missing)
    groups = [*specimens, *loose]
    counts = [count_cores(group.having(Role.COUNTED)) for group in groups]
    tallies = _with_ranks([count.tally for count in counts])
    rows = [
        _summary(group, tally, case.is_open, has_gap=bool(group.blocks_without_h_and_e))
        for group, tally in zip(groups, tallies, strict=True)
    ]

    awaited = [*(slide.name for slide in whole.having(Role.UNDER_WAY)), *case.awaited]
    awaited += whole.missing if case.is_open else []  # afterwards they count as not assessed
    is_partial = bool(awaited or missing) or (case.is_open and not names_its_slides(order))
    absent = [*case.absent, *strays_of(accession, case.slides, case.neighbours)]
    has_gap = is_partial or any(row.status == Status.NOT_ASSESSED for row in rows)
    summary = _summary(whole, added(tallies), case.is_open, absent, has_gap)
    warnings = [UNKNOWN_GROUPING] if _may_count_twice(groups, loose) else []
    for group, row, count in zip(groups, rows, counts, strict=True):
        warnings += _group_warnings(group, row, count.is_sure)
    warnings += _split_blocks(whole.having(Role.COUNTED))
    if len(summary.models) > 1:
        warnings.append("The slides were assessed by different models.")
    corrections = [
        f"{slide.name}: {change}{_VOID * (change in slide.state.void)}"
        for slide in case.slides
        for change in slide.corrections
    ]
    return CaseFindings(
        **dict(summary) | {"site": None},
        accession=accession,
        is_partial=is_partial,
        has_conflict=is_mixed,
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


def _models(slides: Sequence[CaseSlide]) -> list[ModelIdentity]:
    """List each model that assessed one of the slides, once."""
    by_title = {slide.model.title: slide.model for slide in slides if slide.model}
    return [by_title[title] for title in sorted(by_title)]


def _with_ranks(tallies: Sequence[Tally]) -> list[Tally]:
    """Number the suspicious cores of all the tallies, from 1 for the most probable cancer."""
    cores = sorted((core for tally in tallies for core in tally.suspicious), key=severity, reverse=True)
    ranked = {id(core): core.model_copy(update={"rank": rank}) for rank, core in enumerate(cores, 1)}
    return [
        replace(tally, suspicious=tuple(ranked[id(core)] for core in tally.suspicious)) for tally in tallies
    ]


def _declined(slide: CaseSlide) -> CaseSlide:
    """Return the slide without its findings, for a case whose slides name different patients."""
    if slide.is_excluded or not slide.findings:
        return slide
    return CaseSlide(slide.name, not_assessed(_CONFLICT), number=slide.number)


def _uncorrected(case: Case) -> Summary:
    """Return what the case would report without any correction."""
    found = case_findings(replace(case, slides=[replace(slide, corrections=()) for slide in case.slides]))
    return Summary(**{name: getattr(found, name) for name in Summary.model_fields} | {"flagged_cores": []})


def _groups(
    parts: Sequence[tuple[CaseSlide, Role]], order: Sequence[OrderLine], missing: dict[OrderLine, str]
) -> tuple[list[_Group], list[_Group]]:
    """Sort slides and ordered lines into specimens, and the slides without a specimen into blocks."""
    specimens: dict[str, _Group] = {}

    def specimen(name: str) -> _Group:
        """Return the group of a specimen, making it if it is new."""
        return specimens.setdefault(identifier_key(name), _Group(name))

    for line in (line for line in order if line.specimen):
        specimen(line.specimen or "").order.append(line)
        specimen(line.specimen or "").missing += [missing[line]] if line in missing else []
    for slide, part in parts:
        if slide.origin.specimen and part != Role.LABEL:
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
    has_gap: bool = False,
) -> Summary:
    """Sum up a specimen or a case. It is benign only if all of it is there and was assessed."""
    declined = [(slide.name, slide.reason) for slide in group.having(Role.NOT_ASSESSED)]
    declined += [*absent, *((name, _NOT_RECEIVED) for name in group.missing if not is_open)]
    is_whole = tally.is_assessed and not (
        declined or has_gap or group.missing or group.having(Role.UNDER_WAY)
    )
    flagged = sorted((*tally.cancers, *tally.suspicious), key=severity, reverse=True)
    status = flagged[0].status if flagged else Status.BENIGN if is_whole else Status.NOT_ASSESSED
    entries = _entries(group)
    if not flagged and any(entry.is_intraductal_carcinoma for entry in entries):
        status = Status.SUSPICIOUS  # it gets no grade, and seldom comes without invasive cancer
    highest, overall = tally.highest, tally.overall or Overall(0, None)
    unless_cancer = 0 if status == Status.BENIGN else None
    shares = (overall.isup > 1 and overall.shares) or {}
    cancer_mm, with_gaps_mm, greatest, greatest_with_gaps = (
        (None,) * 4 if status == Status.SUSPICIOUS else tally.extent
    )
    tissue_mm, counted = tally.tissue_length_mm, group.having(Role.COUNTED)
    sites = (*(line.site for line in group.order), *(slide.origin.site for slide, _ in group.slides))
    return Summary(
        status=status,
        highest_isup=highest.isup if highest else unless_cancer,
        highest_gleason_score=highest.gleason_score if highest else None,
        overall_isup=overall.isup or unless_cancer,
        overall_gleason_score=overall.score,
        possible_isup=flagged[0].possible_isup if flagged else None,
        pattern_4_percent=shares.get(4),
        pattern_5_percent=shares.get(5),
        positive_cores=tally.positive_cores,
        suspicious_cores=min(
            sum(core.has_length or not core.core for core in tally.suspicious), tally.total_cores
        ),
        total_cores=tally.total_cores,
        cores_submitted=cores_submitted(group.order),
        cancer_length_mm=cancer_mm and round(cancer_mm, 2),
        cancer_length_with_gaps_mm=with_gaps_mm and round(with_gaps_mm, 2),
        tissue_length_mm=tissue_mm and round(tissue_mm, 2),
        involved_percent=percent_involved(cancer_mm, tissue_mm),
        involved_with_gaps_percent=percent_involved(with_gaps_mm, tissue_mm),
        greatest_involvement_percent=greatest,
        greatest_involvement_with_gaps_percent=greatest_with_gaps,
        is_discontinuous=with_gaps_mm is not None and any(core.is_discontinuous for core in tally.cancers),
        slides=len({slide.slide_key or id(slide) for slide in counted})
        + len(group.having(Role.NOT_ASSESSED))
        + len(absent),
        not_assessed=[f"{name}: {reason}" for name, reason in declined],
        site=next(filter(None, sites), None),
        is_corrected=any(slide.corrections for slide, _ in group.slides),
        models=_models(counted),
        flagged_cores=flagged,
        pathologist_findings=entries,
    )


def _entries(group: _Group) -> list[Entry]:
    """Return what pathologists have entered on a group's slides. A replaced scan's grade does not count."""
    return [
        entry
        for slide, role in group.slides
        for entry in slide.state.entries
        if role == Role.COUNTED or (role != Role.EXCLUDED and not entry.follows_grade)
    ]


def _listed(slide: CaseSlide, part: Role) -> ListedSlide:
    """Return a slide's line in the case's list."""
    where = slide.origin.model_dump(include={"specimen", "block", "level", "stain"})
    model = slide.model.title if slide.model else None
    return ListedSlide(name=slide.name, number=slide.number, part=part, model=model, **where)


def _may_count_twice(groups: Sequence[_Group], loose: Sequence[_Group]) -> bool:
    """Tell whether a slide without a known block could be a level of another row's."""
    has_no_block = any(not slide.block for group in loose for slide in group.having(Role.COUNTED))
    return has_no_block and sum(bool(group.having(Role.COUNTED)) for group in groups) > 1


def _split_blocks(slides: Sequence[CaseSlide]) -> Iterator[str]:
    """Warn of each slide that was moved away from other levels of its block."""
    for slide in (slide for slide in slides if slide.former_block):
        levels = (other for other in slides if slide.former_block in (other.block, other.former_block))
        home = identifier_key(slide.origin.specimen)
        if left := [level.name for level in levels if identifier_key(level.origin.specimen) != home]:
            yield f"{slide.name} was moved without {', '.join(left)}. Check that no core counts twice."


def _group_warnings(group: _Group, row: Summary, is_sure: bool) -> Iterator[str]:
    """Yield what is doubtful about one row: its count of cores, or that nothing of it counts."""
    if not is_sure:
        yield f"{group.name}: it is unsure which cores its slides share. Check the count."
    is_whole = row.total_cores and not (row.not_assessed or group.missing or group.having(Role.UNDER_WAY))
    if is_whole and row.cores_submitted not in (None, row.total_cores):
        yield f"{group.name}: cores found: {row.total_cores}; submitted: {row.cores_submitted}."
    for block in (stained := group.blocks_without_h_and_e):
        yield f"{group.name}: no H&E tissue of block {block} counts, so that block is not assessed."
    is_explained = stained or row.not_assessed or group.missing or group.having(Role.UNDER_WAY)
    if row.status == Status.NOT_ASSESSED and not is_explained:
        yield f"{group.name}: no H&E tissue of it counts, so it is not assessed."


def _slide_warnings(whole: _Group, labelling: Labelling) -> Iterator[str]:
    """Yield each warning once with the slides that have it, and name the slides that were scanned again."""
    scans, replaced = defaultdict(list), set(map(id, whole.having(Role.REPLACED)))
    for slide in whole.having(Role.COUNTED, Role.REPLACED):
        scans[slide.slide_key or id(slide)].append(slide)
    names_by_warning: dict[str, dict[str, None]] = defaultdict(dict)
    for slide in whole.having(Role.COUNTED):
        assert slide.findings
        is_unfamiliar = WarningCode.UNFAMILIAR_TISSUE in slide.findings.warning_codes
        repeated = WarningCode.FOREIGN_FOCUS if is_unfamiliar else None  # it would say the same again
        texts = [str(warning) for warning in slide.findings.warnings if warning.code != repeated]
        if not slide.state.is_regraded and any(
            core.isup == 0 and len(core.possible_isup) > 1 for core in slide.cores
        ):
            texts.append("An earlier release was uncertain whether this is cancer. Analyse it again.")
        if (labelling.pattern or labelling.lines) and not labelling.is_known(slide.barcode):
            texts.append("Its identifier fits neither the barcode pattern nor the LIS's table.")
        for text in texts:
            names_by_warning[text][slide.name] = None
    yield from (f"{', '.join(names)}: {text}" for text, names in names_by_warning.items())
    for first, *others in (same for same in scans.values() if len(same) > 1):
        remarks = "".join(_why_left_out(scan) for scan in (first, *others) if id(scan) in replaced)
        yield f"{first.name}: {1 + len(others)} scans have this identifier, and count as one slide.{remarks}"


def _why_left_out(scan: CaseSlide) -> str:
    """Say why another scan stands for this one. A blurred scan's grade is not repeated, but its alarm is."""
    if scan.findings and scan.findings.is_blurred:
        return " One is blurred, and left out" + (
            ", though it raised an alarm." if scan.findings.foci else "."
        )
    return f" One was not assessed ({scan.reason})." if scan.reason else ""
