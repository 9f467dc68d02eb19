"""This module reads tables that people type, as text and with the row numbers that a spreadsheet shows."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from dicom_io.tables.cells import csv_readings, sheets
from dicom_io.tables.headings import Chosen, Header
from models.base.errors import DataError

_Value = TypeVar("_Value")
_LAST_HEADER_ROW = 200
_COUNTED = r"(cases|specimens|slides|cores|rows|records)"
_TOTALS = (
    rf"((grand |sub-?)?totals?|sum|count)( (number )?of)?(( \d+)? {_COUNTED})?"
    rf"( ?[:=(] ?(n ?= ?)?[\d.,]* ?{_COUNTED}?\)?)?"
)
_MISSING = {
    "",
    "-",
    "--",
    "\u2013",
    "\u2014",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "nan",
    "null",
    "none",
    "not applicable",
}


class RowError(DataError):
    """One row is at fault. `read_rows` goes on, to name all that are."""


@dataclass(frozen=True)
class Row:
    """One row of a table, whose errors name the file and the row."""

    table: Path
    number: int
    cells: dict[str, str]
    header: Header = field(default_factory=Header)
    flaw: str | None = None  # why none of its cells can be trusted

    def __getitem__(self, column: str) -> str:
        if column in self.header.unclear:
            raise DataError(f"{self.table} {self.header.unclear[column]}")
        if self.flaw:
            raise self.error(self.flaw)
        return self.cells.get(column, "")

    def has(self, column: str) -> bool:
        """Tell whether the cell holds a value, and is not empty, a dash or a word such as n/a."""
        return self[column].lower() not in _MISSING

    def heading(self, column: str) -> str:
        """Return a column's heading as the table spells it."""
        return self.header.renamed.get(column, column)

    def error(self, cause: str) -> RowError:
        """Return an error, for the caller to raise, that names this row and the cause."""
        return RowError(f"{self.table}, row {self.number}: {cause}")

    def required(self, column: str) -> str:
        """Return a cell's text, or raise RowError if it has no value."""
        if not self.has(column):
            raise self.error(f"{self.heading(column)} is missing")
        return self[column]

    def parsed(self, column: str, parse: Callable[[str], _Value]) -> _Value:
        """Return a required cell as `parse` reads it, or raise RowError.

        `parse` raises a ValueError that says what the cell must be.
        """
        try:
            return parse(self.required(column))
        except ValueError as error:
            raise self.error(f"{self.heading(column)} is {self[column]!r}, but {error}") from None

    def optional(self, column: str, parse: Callable[[str], _Value]) -> _Value | None:
        """Return a cell as `parse` reads it, or None if it has no value."""
        return self.parsed(column, parse) if self.has(column) else None


def probability(text: str) -> float:
    """Read a probability, written from 0 to 1 or as a percentage."""
    value = _number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 <= value <= 1:
        raise ValueError("must be a number from 0 to 1, or a percentage with its sign")
    return value


def millimetres(text: str) -> float:
    """Read a length from 0 to 500 mm, with or without its unit."""
    if not 0 <= (value := _number(text.lower().removesuffix("mm"))) <= 500:
        raise ValueError("must be a length from 0 to 500 mm")
    return value


def positive_number(text: str) -> float:
    """Read a finite number above 0."""
    if not 0 < (value := _number(text)) < math.inf:
        raise ValueError("must be a positive number")
    return value


def patient_key(text: str) -> str:
    """Return a key that is the same for two spellings of one patient's identifier.

    Letter case is ignored, and so are leading zeros, which a spreadsheet drops.
    """
    return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"^(\d+)\.0$", r"\1", " ".join(text.casefold().split())))


def _number(text: str) -> float:
    """Read a number with a decimal point or comma, or return NaN."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def read_rows(
    rows: Iterable[Row], read: Callable[[Row], _Value], *checks: Callable[[Row], object]
) -> list[_Value]:
    """Return what `read` makes of each row, or raise one error that names all faulty rows.

    `read` stops at a row's first fault, and `checks` find its others.
    """
    values: list[_Value] = []
    faults: dict[str, Row] = {}
    for row in rows:
        for step in (lambda row: values.append(read(row)), *checks):
            try:
                step(row)
            except RowError as error:
                faults[str(error)] = row
    if len(faults) > 1:
        faulty = len({(row.table, row.number) for row in faults.values()})
        raise DataError("\n".join([f"{faulty} of the rows cannot be used:", *faults]))
    if faults:
        raise DataError(*faults)
    return values


def read_table(
    path: Path, *layouts: set[str], columns: Chosen | None = None, may_be_empty: bool = False
) -> list[Row]:
    """Return the rows under the first line that has all the columns of one of the layouts.

    The file is a CSV file or an Excel workbook. With `columns`, even an empty mapping, a lab's usual headings
    count as the columns that they mean.
    """
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    chosen = {column for column, heading in (columns or {}).items() if heading}
    found, near_misses = [], []
    for records in sheets(path) if is_workbook else csv_readings(path):
        for position, record in enumerate(records[:_LAST_HEADER_ROW]):
            header = Header.of(record, columns)
            lacks = [(layout | chosen) - header.positions.keys() for layout in layouts]
            if not all(lacks):
                found.append((header, record, list(enumerate(records[position + 1 :], position + 2))))
                break
            near_misses += [
                (len(lacking - chosen) - len(layout), len(lacking), -sum(map(bool, record)), sorted(lacking))
                for layout, lacking in zip(layouts, lacks, strict=True)
            ]
    if not found:
        lacking = min(near_misses, key=lambda miss: miss[:3])[3] if near_misses else sorted(layouts[0])
        names = (repr(columns[name]) if columns and name in chosen else name for name in lacking)
        hint = "" if columns is None else f'. Name another heading with --column {lacking[0]}="HEADING"'
        raise DataError(
            f"{path} has no header with all the needed columns; it lacks {', '.join(names)}{hint}"
        )
    if is_workbook and len(found) > 1:
        raise DataError(f"{path} has {len(found)} sheets with these columns; keep one")
    header, headings, numbered = found[0]
    numbered = [(number, cells) for number, cells in numbered if _is_entry(cells) and cells != headings]
    if not numbered and not may_be_empty:
        raise DataError(f"{path} has no rows under its header")
    usual = max(len(headings), min((len(cells) for _, cells in numbered), default=0))
    named = max(position for position, heading in enumerate(headings, 1) if heading)
    return [
        Row(path, number, _by_column(cells, header), header, _flaw(cells, named, usual))
        for number, cells in numbered
    ]


def _is_entry(cells: list[str]) -> bool:
    """Tell whether a row is neither empty nor a row of totals, which starts with a word such as Total."""
    first = next(filter(None, cells), None)
    return bool(first) and not re.fullmatch(_TOTALS, first or "", re.IGNORECASE)


def _by_column(cells: list[str], header: Header) -> dict[str, str]:
    """Return a row's cells by the names of their columns."""
    return {name: cells[at] if at < len(cells) else "" for name, at in header.positions.items()}


def _flaw(cells: list[str], named: int, usual_length: int) -> str | None:
    """Return why a row's cells cannot be trusted, such as an unclosed quote, or None."""
    inner_lines = (line for cell in cells for line in cell.splitlines()[1:])
    if any(line.count(mark) >= max(named - 2, 2) for line in inner_lines for mark in ",;\t|"):
        return "a quote is not closed, and takes in the rows below"
    if any(cells[named:]) or len(cells) > usual_length:
        return "it has more cells than the header; put quotes around a cell that holds a comma"
    return None
