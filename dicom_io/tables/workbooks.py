"""This module writes Excel workbooks with typed cells."""

import math
import re
import tempfile
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import IO

from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

XLSX_MIMETYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LEAST_COLUMN_WIDTH = 19  # a date with its time; Excel shows ### for what does not fit


def xlsx_file(title: str, headings: Sequence[str], rows: Iterable[Iterable[object]]) -> IO[bytes]:
    """Write a workbook of one sheet, and return it as a temporary file that is open at its start.

    The rows go through the disk, so there may be many.
    """
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(title)
    sheet.freeze_panes = "A2"
    heading_cells = [_cell(sheet, heading) for heading in headings]
    for number, cell in enumerate(heading_cells, 1):
        cell.font = Font(bold=True)
        width = max(len(str(cell.value)) + 2, _LEAST_COLUMN_WIDTH)
        sheet.column_dimensions[get_column_letter(number)].width = width
    sheet.append(heading_cells)
    for row in rows:
        sheet.append([_cell(sheet, value) for value in row])
    file = tempfile.TemporaryFile()  # noqa: SIM115  (the caller closes it)
    workbook.save(file)
    file.seek(0)
    return file


def _cell(sheet: Worksheet, value: object) -> Cell:
    """Return a cell that holds a number, a date or plain text, and never a formula."""
    if value is None or value == "" or (isinstance(value, float) and not math.isfinite(value)):
        return WriteOnlyCell(sheet)
    if isinstance(value, int | float):
        return WriteOnlyCell(sheet, value)
    if isinstance(value, datetime):  # Excel knows no time zones, so it gets what the clock showed
        return WriteOnlyCell(sheet, value.replace(tzinfo=None, microsecond=0))
    cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub("\ufffd", str(value)))
    cell.data_type = "s"  # openpyxl takes =1+1 for a formula, and #N/A for an error
    cell.number_format = "@"  # and Excel would, once someone edits the cell
    return cell
