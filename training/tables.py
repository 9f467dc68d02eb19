"""Tables that people type, read as text with the row numbers that a spreadsheet shows."""

import csv
from dataclasses import dataclass
from pathlib import Path

from training.labels import TrainingError


@dataclass(frozen=True)
class Row:
    table: Path
    number: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, cause: str) -> TrainingError:
        return TrainingError(f"{self.table}, row {self.number}: {cause}")

    def required(self, column: str) -> str:
        if not self[column]:
            raise self.error(f"{column} is empty")
        return self[column]

    def positive_number(self, column: str) -> float:
        try:
            value = float(self.required(column).replace(",", "."))
        except ValueError:
            value = 0
        if not 0 < value < float("inf"):
            raise self.error(f"{column} must be a positive number, not {self[column]!r}")
        return value


def read_table(path: Path, *layouts: set[str]) -> list[Row]:
    """The rows under the first line that has all the columns of one of the layouts."""
    try:
        lines = path.read_text("utf-8-sig").splitlines(keepends=True)
    except (OSError, UnicodeError) as error:
        raise TrainingError(f"{path} cannot be read as a CSV file in UTF-8: {error}") from error
    for delimiter in ",;\t":
        records = [
            [cell.strip() for cell in record]
            for record in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        ]
        for position, record in enumerate(records):
            header = ["_".join(cell.lower().replace("-", " ").split()) for cell in record]
            if any(layout <= set(header) for layout in layouts):
                numbered = enumerate(records[position + 1 :], position + 2)
                return [_row(path, number, header, cells) for number, cells in numbered if any(cells)]
    wanted = " or ".join(f"({', '.join(sorted(layout))})" for layout in layouts)
    raise TrainingError(f"{path} has no header with the columns {wanted}")


def _row(path: Path, number: int, header: list[str], cells: list[str]) -> Row:
    row = Row(path, number, dict(zip(header, cells, strict=False)))
    if any(cells[len(header) :]):
        raise row.error("it has more cells than the header; put quotes around a cell that holds a comma")
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise TrainingError(f"{path} has the column {twice[0]} twice")
    return row
