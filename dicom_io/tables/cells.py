"""This module reads and writes the cells of CSV files and workbooks, so that text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from zipfile import BadZipFile

from models.base.errors import DataError

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_FORMULA, _NUMBER = r"[-+=@'].*", r"[$€£(]?[\d\s.,:/%)-]+(e[-+]?\d+|[ap]m?)?|true|false"
_CHANGED = re.compile(rf"{_FORMULA}|{_NUMBER}|[\d\s/-]*{_MONTH}[\d\s/-]*", re.IGNORECASE | re.DOTALL)

_Records = list[list[str]]


def as_cell(value: object) -> object:
    """Return a value for a CSV file, with an apostrophe before text that a spreadsheet would change.

    That is text which looks like a formula, a number or a date.
    """
    return f"'{value}" if isinstance(value, str) and _CHANGED.fullmatch(value.strip()) else value


def from_cell(cell: str) -> str:
    """Return a cell's text without the apostrophe that `as_cell` put before it."""
    return cell[1:] if as_cell(cell[1:]) == cell else cell


def csv_readings(path: Path) -> Iterator[_Records]:
    """Yield a CSV file's cells as text, once for each delimiter that it may have."""
    try:
        text = path.read_text("utf-8-sig")
        for delimiter in ",;\t|":
            records = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            yield [[from_cell(cell).strip() for cell in record] for record in records]
    except (OSError, UnicodeError, csv.Error) as error:
        raise DataError(f"{path} cannot be read; save it as CSV in UTF-8, or as .xlsx ({error})") from error


def sheets(path: Path) -> Iterator[_Records]:
    """Yield the cells of each sheet of a workbook as text. A merged cell counts for each of its rows."""
    import openpyxl  # noqa: PLC0415 - it would add 0.2 s to every command that reads settings

    try:
        workbook = openpyxl.load_workbook(path, data_only=True)
    except (OSError, KeyError, BadZipFile) as error:
        raise DataError(f"{path} cannot be read as an Excel workbook ({error})") from error
    for sheet in workbook.worksheets:
        records = [
            ["" if cell is None else from_cell(str(cell)).strip() for cell in row] for row in sheet.values
        ]
        for merged in sheet.merged_cells.ranges:  # such as a patient's, beside all his slides
            for below in records[merged.min_row : merged.max_row]:
                below[merged.min_col - 1] = records[merged.min_row - 1][merged.min_col - 1]
        yield records


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write rows as a CSV file in which text stays text when a spreadsheet opens it."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(columns)
        table.writerows([as_cell(row.get(column)) for column in columns] for row in rows)
