"""This module pairs a table's rows with stored results. Where two would fit, neither is taken."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from dicom_io.tables.grades import check_grade_cells, has_diagnosis, row_length
from dicom_io.tables.rows import Row, patient_key, read_rows
from models.case.identity.identifiers import identifier_key
from models.case.identity.stain_names import is_other_stain
from training.data.predictions import Unit
from training.evaluate.archive.candidates import Candidate, Index
from training.evaluate.archive.truth import Truth, highest, names_in, truth_of

_MOST_NAMED = 5
_LONGEST_SHORT_NAME = 6  # such as A1-2, which every case has


class Unmatched(NamedTuple):
    """A row without a result, or a result without a row, and why it has none."""

    row: int | None  # None for a result
    name: str
    why: str


@dataclass
class Joined:
    """The pairs of diagnosis and result, and what was left over on either side."""

    pairs: list[tuple[Truth, Candidate]] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)
    other_stains: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Claim:
    """A row's diagnosis that names a candidate, and how loosely the name matches."""

    truth: Truth
    looseness: int


def join(rows: Sequence[Row], unit: Unit, candidates: Sequence[Candidate], merges_rows: bool) -> Joined:
    """Pair each row of the lab's table with the one result that it is about.

    With `merges_rows`, several rows may be about one specimen or case, and their highest grade counts.
    """
    finder, joined = _Finder(rows, unit, candidates), Joined()
    claims: dict[Candidate, list[_Claim]] = defaultdict(list)
    first_rows: dict[tuple[str, ...], Row] = {}
    stain_rows: set[int] = set()

    def read(row: Row) -> None:
        """Note which result a row names, or that it names none. Rows of other stains are skipped."""
        name = finder.title(row)
        looseness, found, why_not = finder.find(row)
        is_stain_found = unit == Unit.SLIDE and found and found.is_other_stain
        if is_stain_found or (is_other_stain(row["stain"]) and not has_diagnosis(row)):
            stain_rows.add(row.number)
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

    def unless_stain(check: Callable[[Row], object]) -> Callable[[Row], object]:
        """Return the check, made to pass the rows of other stains."""
        return lambda row: row.number in stain_rows or check(row)

    read_rows(rows, read, unless_stain(check_grade_cells), unless_stain(row_length))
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
    """Return the one diagnosis that counts for a result, or None if there is none or the rows disagree.

    The rows that do not count are added to `unmatched`.
    """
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
    """Say why no row was paired with this result."""
    if unit != Unit.SLIDE and not candidate.accession:
        return "its accession is not known; [containers] in the settings reads it from the barcode"
    return "no row is surely about it" + (f" ({candidate.reason})" if candidate.reason else "")


class _Finder:
    """A search for the result that a row names, which checks its case and patient where it can."""

    def __init__(self, rows: Sequence[Row], unit: Unit, candidates: Sequence[Candidate]) -> None:
        self._unit, self._index = unit, Index(candidates)

        # A table may number its cases and patients in its own way. Then they say nothing against a match.
        cases = {row.cells.get("case", "") for row in rows} - {""}
        shares_cases = any(map(self._index.accessions_like, cases))
        self._checks_case = unit == Unit.SPECIMEN or (unit == Unit.SLIDE and shares_cases)
        patients = {_patient(row.cells.get("patient")) for row in rows} - {""}
        self._checks_patient = any(_patient(candidate.patient_id) in patients for candidate in candidates)

    def title(self, row: Row) -> str:
        """Return the name that reports give a row, with its case if the name alone would be unclear."""
        name = names_in(row, self._unit)[0]
        needs_case = self._unit == Unit.SPECIMEN or (self._checks_case and len(name) <= _LONGEST_SHORT_NAME)
        is_implied = f" {identifier_key(row['case'])} " in f" {identifier_key(name)} "
        return f"{row['case']} {name}" if needs_case and row.has("case") and not is_implied else name

    def find(self, row: Row) -> tuple[int, Candidate | None, str]:
        """Return how loosely the row matches, its one result or None, and why there is none."""
        names = names_in(row, self._unit)
        if self._unit != Unit.CASE and row.has("case"):
            names.append(f"{row['case']}-{names[0]}")
        accession = row["case"] if self._checks_case and row.has("case") else None
        by_name = [self._index.find(name, accession) for name in names]
        matches = [(looseness, self._of_patient(row, found)) for looseness, found in by_name]
        matches = [(looseness, found) for looseness, found in matches if found]
        if not matches:
            if self._unit == Unit.SLIDE:
                by_name = [self._index.find(name) for name in names]
            if len(others := {other for _, found in by_name for other in found}) == 1:
                return 0, None, f"the result {others.pop().name} is of another case or patient"
            return 0, None, "there is no result of that name"
        named = list(dict.fromkeys(candidate for _, found in matches for candidate in found))
        in_each = set(named).intersection(*(found for _, found in matches))
        by_all = [candidate for candidate in named if candidate in in_each]
        if len(by_all) != 1:
            options = [f"{candidate.name} (in {candidate.folder})" for candidate in by_all or named]
            return 0, None, f"{len(options)} results fit: {', '.join(options[:_MOST_NAMED])}"
        return min(looseness for looseness, _ in matches), by_all[0], ""

    def _of_patient(self, row: Row, found: list[Candidate]) -> list[Candidate]:
        """Return the candidates that are not known to be of another patient than the row's."""
        if not self._checks_patient or not row.has("patient"):
            return found
        patient = _patient(row["patient"])
        return [candidate for candidate in found if _patient(candidate.patient_id) in ("", patient)]


@cache
def _patient(identifier: str | None) -> str:
    """Return a key that is the same for all spellings of a patient's identifier."""
    return identifier_key(patient_key(identifier or ""))
