"""Tables for a spreadsheet, in which text stays text."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from models.base.spreadsheets import as_cell


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(columns)
        table.writerows([as_cell(row.get(column)) for column in columns] for row in rows)
