"""Text that stays text when a spreadsheet opens a CSV file."""

import re

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_FORMULA, _NUMBER = r"[-+=@'].*", r"[$€£(]?[\d\s.,:/%)-]+(e[-+]?\d+|[ap]m?)?|true|false"
_CHANGED = re.compile(rf"{_FORMULA}|{_NUMBER}|[\d\s/-]*{_MONTH}[\d\s/-]*", re.IGNORECASE | re.DOTALL)


def as_cell(value: object) -> object:
    """Text that would become a formula, a number or a date gets an apostrophe before it."""
    return f"'{value}" if isinstance(value, str) and _CHANGED.fullmatch(value.strip()) else value


def from_cell(cell: str) -> str:
    return cell[1:] if as_cell(cell[1:]) == cell else cell
