"""Sets a signed diagnosis against the model's own findings, and says where the two disagree."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from models.case.cores import CaseCore
from models.case.diagnoses import Grade, SignedSpecimen, SignOut, worst_of
from models.case.findings import CaseFindings, ListedSlide, Summary
from models.case.identity.identifiers import identifier_key
from models.case.slides import Role
from models.case.summary import Case, case_findings
from models.grading.core_findings import severity
from models.grading.findings import Status

_LETTER = "[a-z]"


class DiscrepancyKind(StrEnum):
    """The ways in which the model can disagree with a signed diagnosis."""

    POSSIBLE_MISSED_CANCER = "possible_missed_cancer"
    GRADE = "grade"


@dataclass(frozen=True)
class Comparison:
    """A signed diagnosis beside the model's findings for the same tissue: a specimen, or several pooled."""

    specimen: str | None  # None for several
    signed: Grade | None  # None if the sign-out leaves this tissue out
    found: Sequence[Summary]
    slides: Sequence[ListedSlide]  # that count, or were not assessed
    is_exact: bool = True  # the diagnosis is known to be of this tissue, and of no other

    @property
    def status(self) -> Status:
        """The model's finding: the first that any part has of cancer, suspicious, not assessed, benign."""
        statuses = {summary.status for summary in self.found}
        order = Status.CANCER, Status.SUSPICIOUS, Status.NOT_ASSESSED, Status.BENIGN
        return next(status for status in order if status in statuses)

    @property
    def cores(self) -> list[CaseCore]:
        """The cores that the model has flagged, the worst first."""
        flagged = (core for summary in self.found for core in summary.flagged_cores)
        return sorted(flagged, key=severity, reverse=True)


@dataclass(frozen=True)
class Discrepancy:
    """A matter for a second look, with the cores that raise it, the most suspicious first."""

    kind: DiscrepancyKind
    specimen: str | None
    signed: Grade | None
    cores: Sequence[CaseCore]

    @property
    def is_cancer(self) -> bool:
        """Whether the model finds cancer, and is not only suspicious."""
        return any(core.isup for core in self.cores)

    @property
    def suspicion(self) -> float:
        """What orders discrepancies: missed cancers before grades, and then by the model's finding."""
        if self.kind == DiscrepancyKind.GRADE:
            assert self.signed
            return (self.cores[0].isup or 0) - self.signed.isup
        return 10 + self.is_cancer + max(core.cancer_probability for core in self.cores)


def model_findings(case: Case) -> CaseFindings:
    """Return a case as the model found it. Of pathologists' corrections, only exclusions and moves count."""
    slides = [
        replace(slide, corrections=tuple(one for one in slide.corrections if one.is_excluded or one.specimen))
        for slide in case.slides
    ]
    return case_findings(replace(case, slides=slides))


def compare(sign_out: SignOut, findings: CaseFindings) -> list[Comparison]:
    """Pair a sign-out with the model's findings, so that none of the findings is left out.

    A specimen is paired by a name that can mean no other. What remains on both sides is compared as a whole.
    """
    rows = {**findings.without_specimen, **findings.specimens}
    meanings = _meanings(findings)
    named: dict[str, list[SignedSpecimen]] = defaultdict(list)
    others: list[SignedSpecimen] = []
    keys = _keys(sign_out, meanings)
    for specimen, key in keys.items():
        (named[meanings[key]] if key in meanings else others).append(specimen)

    def comparison(
        name: str | None, signed: Grade | None, names: Sequence[str], is_exact: bool = True
    ) -> Comparison:
        """Set a diagnosis beside these rows of the report."""
        of_tissue = (
            slide for slide in findings.slide_list if slide.part in (Role.COUNTED, Role.NOT_ASSESSED)
        )
        slides = [slide for slide in of_tissue if _row_of(slide, findings) in names]
        return Comparison(name, signed, [rows[name] for name in names], slides, is_exact)

    signed = {name: _worst(specimens) for name, specimens in named.items()}
    paired = [comparison(name, grade, [name]) for name, grade in signed.items() if grade]
    rest = [name for name in rows if name not in named]
    specimens = [name for name in rest if name in findings.specimens]
    loose = [name for name in rest if name not in findings.specimens]
    if not rest or any(not specimen.grade for specimen in others):  # its diagnosis is still to come
        return paired
    if _are_other_specimens([keys[specimen] for specimen in others], findings):
        paired += [comparison(name, None, [name], False) for name in specimens]
        return paired + (
            [comparison(None, _worst(others or sign_out.specimens), loose, False)] if loose else []
        )
    is_by_case = len(others) == 1 and not keys[others[0]]
    is_exact = not named and (is_by_case or not specimens or len(others) == len(rest))
    if specimens:
        title = specimens[0] if len(rest) == 1 else None
    else:  # the node knows no specimens here, so the sign-out's name is the only one
        title = others[0].name if len(others) == 1 and not named else None
    return [*paired, comparison(title, _worst(others), rest, is_exact)]


def discrepancies(sign_out: SignOut, findings: CaseFindings) -> list[Discrepancy]:
    """Return where the model's findings disagree with a sign-out, the most suspicious first."""
    found = [one for comparison in compare(sign_out, findings) for one in _of(comparison, findings)]
    found += _outnumbering(sign_out, findings)
    return sorted(found, key=lambda discrepancy: discrepancy.suspicion, reverse=True)


def _of(comparison: Comparison, findings: CaseFindings) -> Iterator[Discrepancy]:
    """Yield a comparison's discrepancies. Pooled specimens that were signed benign are taken one by one."""
    signed, cores = comparison.signed, comparison.cores
    if signed and signed.is_carcinoma:
        if signed.isup and _grades_differ(signed.isup, comparison, findings):
            cancers = [core for core in cores if core.isup]
            yield Discrepancy(DiscrepancyKind.GRADE, comparison.specimen, signed, cancers)
        return
    by_specimen: dict[str | None, list[CaseCore]] = defaultdict(list)
    for core in cores:
        if core.isup or not (signed and signed.is_asap):
            by_specimen[comparison.specimen or _specimen_of(core, findings)].append(core)
    for name, missed in by_specimen.items():
        yield Discrepancy(DiscrepancyKind.POSSIBLE_MISSED_CANCER, name, signed, missed)


def _outnumbering(sign_out: SignOut, findings: CaseFindings) -> list[Discrepancy]:
    """Return a discrepancy if, among the tissue that cannot be paired, more is flagged than was signed so.

    One specimen was then signed as less than the model finds, though it is not known which.
    """
    meanings = _meanings(findings)
    keys = _keys(sign_out, meanings)
    unpaired = [specimen.grade for specimen, key in keys.items() if key and key not in meanings]
    grades, paired = list(filter(None, unpaired)), {meanings.get(key) for key in keys.values()}
    names = {slide.block for slide in findings.slide_list if not slide.specimen} - paired
    blocks = [row for name, row in findings.without_specimen.items() if name in names]
    specimens = [row for name, row in findings.specimens.items() if name not in paired]
    are_unsigned = _are_other_specimens([key for key in keys.values() if key not in meanings], findings)
    rows = blocks if are_unsigned else [*specimens, *blocks]
    below_cancer = [grade for grade in grades if not grade.is_carcinoma]
    benign = [grade for grade in below_cancer if not grade.is_asap]
    with_cancer = [row for row in rows if row.status == Status.CANCER]
    if len(grades) < len(unpaired) or (with_cancer and below_cancer == grades):
        return []  # a diagnosis is still to come, or the pooled comparison has raised it
    for lesser, found in ((benign, [row for row in rows if row.flagged_cores]), (below_cancer, with_cancer)):
        # A specimen may have several blocks, but each that was signed as less needs one without the finding.
        has_room = bool(blocks) and len(rows) - len(found) >= len(lesser)
        if 0 < len(lesser) < len(grades) < len(found) + len(lesser) and not has_room:
            cores = Comparison(None, None, found, ()).cores
            return [Discrepancy(DiscrepancyKind.POSSIBLE_MISSED_CANCER, None, lesser[0], cores)]
    return []


def _grades_differ(signed: int, comparison: Comparison, findings: CaseFindings) -> bool:
    """Tell whether the model's grade group is 1 against a higher one, or two away from the signed one.

    A pathologist may sign the highest grade or the overall one. A lower grade counts only if the model saw
    all that was signed.
    """
    if not (highest := max(core.isup or 0 for core in comparison.cores) if comparison.cores else 0):
        return False
    is_all = len(comparison.found) == len(findings.specimens) + len(findings.without_specimen)
    whole = findings if is_all else comparison.found[0] if len(comparison.found) == 1 else None
    overall = whole.overall_isup if whole and whole.overall_isup and signed > 1 else highest
    has_gap = any(row.not_assessed or row.status == Status.NOT_ASSESSED for row in comparison.found)
    if highest < signed and (has_gap or findings.awaited or not comparison.is_exact):
        return False
    return all(abs(signed - isup) >= (1 if 1 in (signed, isup) else 2) for isup in (highest, overall))


def _meanings(findings: CaseFindings) -> Mapping[str, str]:
    """Return the row of the report that each name means: its own name, or else its site, block or slide.

    A name that could mean two rows means none. A bare number means a specimen of that name alone.
    """
    own, other = defaultdict(set), defaultdict(set)
    for name, summary in findings.specimens.items():
        own[_key(name, findings.accession)].add(name)
        other[identifier_key(summary.site)].add(name)
    for slide in findings.slide_list:
        if row := _row_of(slide, findings):
            in_specimen = slide.specimen and slide.block and f"{slide.specimen} {slide.block}"
            for alias in (slide.name, slide.block, in_specimen):
                other[_key(alias, findings.accession)].add(row)
    plain = {key: rows for key, rows in other.items() if not key.isdecimal() and len(key) > 1}
    return {key: min(rows) for key, rows in (plain | own).items() if key and len(rows) == 1}


def _keys(sign_out: SignOut, meanings: Mapping[str, str]) -> dict[SignedSpecimen, str]:
    """Return the key of each signed specimen's name.

    Where each name has a label of its own, as in "A: right base" or "Right base (A)", that is its key.
    """
    keys = {specimen: _key(specimen.name, sign_out.accession) for specimen in sign_out.specimens}
    for pattern in (rf"({_LETTER}|\d+)(?: .*)?", rf"(?:.* )?({_LETTER})"):
        labels = [match[1] for key in keys.values() if (match := re.fullmatch(pattern, key))]
        if len(set(labels)) == len(keys) and not meanings.keys().isdisjoint(labels):
            pairs = zip(keys.items(), labels, strict=True)
            return {specimen: key if key in meanings else label for (specimen, key), label in pairs}
    return keys


def _are_other_specimens(keys: Sequence[str], findings: CaseFindings) -> bool:
    """Tell whether these signed names, which fit no row, can only be of specimens that the node lacks.

    That is so if both sides name specimens by letters, or both by numbers.
    """
    own = [_key(name, findings.accession) for name in findings.specimens]
    is_alike = any(all(re.fullmatch(kind, key) for key in (*own, *keys)) for kind in (_LETTER, r"\d+"))
    return not keys or (bool(own) and is_alike)


def _key(name: str | None, accession: str | None) -> str:
    """Return the key of a specimen's name, without the accession that may stand before it."""
    key, prefix = identifier_key(name), identifier_key(accession)
    return "" if key == prefix else key.removeprefix(f"{prefix} ")


def _row_of(slide: ListedSlide, findings: CaseFindings) -> str | None:
    """Return the name of the report's row that holds a slide."""
    if not slide.specimen:
        return next((name for name in (slide.block, slide.name) if name in findings.without_specimen), None)
    key = identifier_key(slide.specimen)
    return next((name for name in findings.specimens if identifier_key(name) == key), None)


def _specimen_of(core: CaseCore, findings: CaseFindings) -> str | None:
    """Return the name of the specimen that a flagged core is in, if that is known."""
    return next((name for name, row in findings.specimens.items() if core in row.flagged_cores), None)


def _worst(specimens: Sequence[SignedSpecimen]) -> Grade | None:
    """Return the most severe diagnosis of some specimens."""
    return worst_of(specimen.grade for specimen in specimens)
