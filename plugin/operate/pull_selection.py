"""Says which slides `pull` is to fetch, from its options and from a list of accession numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Self

from dicom_io.tables.cells import from_cell
from dicom_io.tables.rows import read_table
from models.base.errors import GleasonError

_COLUMNS = "accession", "accession_number", "accessionnumber", "accession_no", "accession_id", "accessions"


@dataclass(frozen=True)
class Selection:
    """The accession numbers and study dates that `pull` is to fetch.

    Without numbers, the dates alone select.
    """

    accessions: Sequence[str]
    since: date = date.min
    until: date = date.max
    skips_finer_levels: bool = False

    @classmethod
    def typed(
        cls,
        accessions: Sequence[str],
        listing: Path | None,
        since: datetime | None,
        until: datetime | None,
        skips_finer_levels: bool,
    ) -> Self:
        """Return the selection that the command's options make, or raise GleasonError if it is none."""
        numbers = [number.strip() for number in (*accessions, *(_read_list(listing) if listing else ()))]
        if not all(numbers):
            raise GleasonError("an accession number is empty")
        if not (numbers or since or until):
            raise GleasonError("say which slides: an accession number, --accessions, --since or --until")
        first, last = since.date() if since else date.min, until.date() if until else date.max
        if first > last:
            raise GleasonError(f"--since {first} is after --until {last}")
        return cls(list(dict.fromkeys(numbers)), first, last, skips_finer_levels)


def _read_list(path: Path) -> list[str]:
    """Return the accession numbers in a file that has one on each line, or a table with a column of them."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        try:
            lines = [line.strip(' \t"\xa0,;') for line in path.read_text("utf-8-sig").splitlines()]
        except UnicodeError as error:
            raise GleasonError(f"{path} cannot be read; save it as text in UTF-8") from error
        if not any(re.search(r"[,;\t|]", line) for line in lines):
            start = next((number for number, line in enumerate(lines) if _is_header(line)), 0)  # past a title
            numbers = [from_cell(line) for line in lines[start:] if line and not _is_header(line)]
            if not numbers:
                raise GleasonError(f"{path} holds no accession number")
            return numbers
    rows = read_table(path, *({column} for column in _COLUMNS))
    return [row.required(next(column for column in _COLUMNS if column in row.cells)) for row in rows]


def _is_header(line: str) -> bool:
    """Tell whether a line is the heading of a column of accession numbers."""
    return "_".join(re.findall(r"[^\W_]+", line.lower())) in _COLUMNS
