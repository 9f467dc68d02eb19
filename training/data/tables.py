"""Tables that people type, read as text with the row numbers that a spreadsheet shows."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from zipfile import BadZipFile

import openpyxl

from models.base.spreadsheets import from_cell
from training.data.labels import TrainingError

_Value = TypeVar("_Value")
_Records = list[list[str]]
_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null"}


@dataclass(frozen=True)
class Row:
    table: Path
    number: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def has(self, column: str) -> bool:
        return self[column].lower() not in _MISSING

    def error(self, cause: str) -> TrainingError:
        return TrainingError(f"{self.table}, row {self.number}: {cause}")

    def required(self, column: str) -> str:
        if not self.has(column):
            raise self.error(f"{column} is missing")
        return self[column]

    def parsed(self, column: str, parse: Callable[[str], _Value]) -> _Value:
        """`parse` raises a ValueError that says what the cell must be."""
        try:
            return parse(self.required(column))
        except ValueError as error:
            raise self.error(f"{column} is {self[column]!r}, but {error}") from None

    def optional(self, column: str, parse: Callable[[str], _Value]) -> _Value | None:
        return self.parsed(column, parse) if self.has(column) else None


def probability(text: str) -> float:
    value = _number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 <= value <= 1:
        raise ValueError("must be a number from 0 to 1, or a percentage with its sign")
    return value


def millimetres(text: str) -> float:
    if not 0 <= (value := _number(text.lower().removesuffix("mm"))) <= 500:
        raise ValueError("must be a length from 0 to 500 mm")
    return value


def positive_number(text: str) -> float:
    if not 0 < (value := _number(text)) < math.inf:
        raise ValueError("must be a positive number")
    return value


def patient_key(text: str) -> str:
    """The same for two spellings of one patient. A spreadsheet drops leading zeros."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"^(\d+)\.0$", r"\1", " ".join(text.casefold().split())))


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def read_table(path: Path, *layouts: set[str]) -> list[Row]:
    """The rows under the first line that has all the columns of one of the layouts."""
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    found, seen = [], []
    for records in _sheets(path) if is_workbook else _csv_readings(path):
        for position, record in enumerate(records):
            header = ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in record]
            if any(layout <= set(header) for layout in layouts):
                found.append((header, list(enumerate(records[position + 1 :], position + 2))))
                break
            seen += [(-len(layout & set(header)), sorted(layout - set(header))) for layout in layouts]
    if not found:
        lacking = min(
            seen, default=(0, sorted(layouts[0])), key=lambda near_miss: (near_miss[0], len(near_miss[1]))
        )[1]
        raise TrainingError(
            f"{path} has no header with all the needed columns; it lacks {', '.join(lacking)}"
        )
    if is_workbook and len(found) > 1:
        raise TrainingError(f"{path} has {len(found)} sheets with these columns; keep one")
    header, numbered = found[0]
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise TrainingError(f"{path} has the column {twice[0]} twice")
    usual = max(len(header), min((len(cells) for _, cells in numbered if any(cells)), default=0))
    if not (rows := [_row(path, number, header, cells, usual) for number, cells in numbered if any(cells)]):
        raise TrainingError(f"{path} has no rows under its header")
    return rows


def _csv_readings(path: Path) -> Iterator[_Records]:
    try:
        text = path.read_text("utf-8-sig")
        for delimiter in ",;\t|":
            records = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            yield [[from_cell(cell).strip() for cell in record] for record in records]
    except (OSError, UnicodeError, csv.Error) as error:
        raise TrainingError(
            f"{path} cannot be read; save it as CSV in UTF-8, or as .xlsx ({error})"
        ) from error


def _sheets(path: Path) -> Iterator[_Records]:
    try:
        workbook = openpyxl.load_workbook(path, data_only=True)
    except (OSError, KeyError, BadZipFile) as error:
        raise TrainingError(f"{path} cannot be read as an Excel workbook ({error})") from error
    for sheet in workbook.worksheets:
        yield [["" if cell is None else from_cell(str(cell)).strip() for cell in row] for row in sheet.values]


def _row(path: Path, number: int, header: list[str], cells: list[str], usual_length: int) -> Row:
    row = Row(path, number, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False)))
    named = max(position for position, name in enumerate(header, 1) if name)
    inner_lines = (line for cell in cells for line in cell.splitlines()[1:])
    if any(line.count(mark) >= max(named - 2, 2) for line in inner_lines for mark in ",;\t|"):
        raise row.error("a quote is not closed, and takes in the rows below")
    if any(cells[named:]) or len(cells) > usual_length:
        raise row.error("it has more cells than the header; put quotes around a cell that holds a comma")
    return row
