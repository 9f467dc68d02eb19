"""Pairs rows and results. Where two would fit, neither is taken."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from models.case.identity.identifiers import identifier_key, is_same_accession
from models.case.identity.stain_names import is_other_stain
from training.data.grades import check_grade_cells
from training.data.lengths import row_length
from training.data.predictions import Unit
from training.data.tables import Row, patient_key, read_rows
from training.evaluate.archive.candidates import Candidate, Index
from training.evaluate.archive.truth import Truth, has_diagnosis, highest, names_in, truth_of

_MOST_NAMED = 5


class Unmatched(NamedTuple):
    row: int | None  # None for a result
    name: str
    why: str


@dataclass
class Joined:
    pairs: list[tuple[Truth, Candidate]] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)
    other_stains: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Claim:
    truth: Truth
    looseness: int


def join(rows: Sequence[Row], unit: Unit, candidates: Sequence[Candidate], merges_rows: bool) -> Joined:
    """`merges_rows`: several rows may be about one specimen or case, and their highest grade counts."""
    finder, joined = _Finder(rows, unit, candidates), Joined()
    claims: dict[Candidate, list[_Claim]] = defaultdict(list)
    first_rows: dict[tuple[str, ...], Row] = {}

    def read(row: Row) -> None:
        name = finder.title(row)
        looseness, found, why_not = finder.find(row)
        is_stain = found.is_other_stain if found else is_other_stain(row["stain"])
        if unit == Unit.SLIDE and is_stain:
            return
        if is_other_stain(row["stain"]) and not has_diagnosis(row):
            return
        first = first_rows.setdefault((row["case"], row["patient"], *names_in(row, unit)), row)
        truth = truth_of(row, name)
        if first is not row and not merges_rows:
            hint = "" if unit == Unit.SLIDE else f"; with --truth-for {unit}, its highest grade counts"
            raise row.error(f"{unit} {name} is in row {first.number} already{hint}")
        if found:
            claims[found].append(_Claim(truth, looseness))
        else:
            joined.unmatched.append(Unmatched(row.number, name, why_not))

    read_rows(rows, read, check_grade_cells, row_length)
    for candidate in candidates:
        if candidate.is_other_stain and candidate not in claims:
            joined.other_stains.append(candidate.name)
        elif truth := _settle(candidate, claims[candidate], merges_rows, joined.unmatched):
            joined.pairs.append((truth, candidate))
        else:
            joined.unmatched.append(Unmatched(None, candidate.name, _why_alone(candidate, unit)))
    joined.pairs.sort(key=lambda pair: pair[0].row)
    joined.unmatched.sort(key=lambda unmatched: (unmatched.row is None, unmatched.row))
    return joined


def _settle(
    candidate: Candidate, claims: Sequence[_Claim], merges_rows: bool, unmatched: list[Unmatched]
) -> Truth | None:
    """A result counts once, however many rows name it."""
    if not claims:
        return None
    if merges_rows and len({claim.truth.patient for claim in claims} - {""}) <= 1:
        return highest([claim.truth for claim in claims])
    # A row that spells a name exactly outranks one that only resembles it.
    exact = [claim.truth for claim in claims if claim.looseness <= 1]
    first, *others = exact or [claim.truth for claim in claims]
    agree = all((other.grade, other.patient) == (first.grade, first.patient) for other in others)
    numbers = " and ".join(str(claim.truth.row) for claim in claims)
    for truth in (claim.truth for claim in claims):
        if not agree:
            why = f"rows {numbers} differ, and all fit {candidate.name}"
            unmatched.append(Unmatched(truth.row, truth.name, why))
        elif truth is not first:
            unmatched.append(Unmatched(truth.row, truth.name, f"{candidate.name} counts for row {first.row}"))
    return first if agree else None


def _why_alone(candidate: Candidate, unit: Unit) -> str:
    if unit != Unit.SLIDE and not candidate.accession:
        return "its accession is not known; [containers] in the settings reads it from the barcode"
    return "no row is surely about it" + (f" ({candidate.reason})" if candidate.reason else "")


class _Finder:
    def __init__(self, rows: Sequence[Row], unit: Unit, candidates: Sequence[Candidate]) -> None:
        self._unit, self._index = unit, Index(candidates)

        def is_shared(column: str, known: set[str | None]) -> bool:
            """A table may number its cases and patients in its own way."""
            written = {identifier_key(row.cells.get(column)) for row in rows}
            return bool(written & set(map(identifier_key, known)) - {""})

        accessions = {candidate.accession for candidate in candidates}
        self._checks_case = unit == Unit.SPECIMEN or (unit == Unit.SLIDE and is_shared("case", accessions))
        self._checks_patient = is_shared("patient", {candidate.patient_id for candidate in candidates})

    def title(self, row: Row) -> str:
        name = names_in(row, self._unit)[0]
        needs_case = self._unit == Unit.SPECIMEN or (self._checks_case and self._unit == Unit.SLIDE)
        is_implied = f" {identifier_key(row['case'])} " in f" {identifier_key(name)} "
        return f"{row['case']} {name}" if needs_case and row.has("case") and not is_implied else name

    def find(self, row: Row) -> tuple[int, Candidate | None, str]:
        """How loosely it matches, the result, and else why there is none."""
        names = names_in(row, self._unit)
        if self._unit != Unit.CASE and row.has("case"):
            names.append(f"{row['case']}-{names[0]}")
        matches = [self._index.find(name, lambda candidate: self._fits(row, candidate)) for name in names]
        matches = [(looseness, found) for looseness, found in matches if found]
        if not matches:
            others = [other for name in names for other in self._index.find(name, lambda _: True)[1]]
            if len(others) == 1 and (self._unit != Unit.SPECIMEN or self._is_of_case(row, others[0])):
                return 0, None, f"the result {others[0].name} is of another case or patient"
            return 0, None, "there is no result of that name"
        named = list(dict.fromkeys(candidate for _, found in matches for candidate in found))
        by_all = [candidate for candidate in named if all(candidate in found for _, found in matches)]
        if len(by_all) != 1:
            options = [f"{candidate.name} (in {candidate.folder})" for candidate in by_all or named]
            return 0, None, f"{len(options)} results fit: {', '.join(options[:_MOST_NAMED])}"
        return min(looseness for looseness, _ in matches), by_all[0], ""

    def _fits(self, row: Row, candidate: Candidate) -> bool:
        if self._checks_patient and row.has("patient") and candidate.patient_id:
            spellings = patient_key(row["patient"]), candidate.patient_id
            if len(set(map(identifier_key, spellings))) > 1:
                return False
        return self._is_of_case(row, candidate)

    def _is_of_case(self, row: Row, candidate: Candidate) -> bool:
        if not (self._checks_case and row.has("case") and candidate.accession):
            return True
        return is_same_accession(row["case"], candidate.accession)
