"""This module reads lengths of cancer as pathologists report them."""

import re
from functools import partial

from dicom_io.tables.headings import plain_heading
from dicom_io.tables.rows import Row, millimetres
from training.data.grades import Grade

_MM_PER_UNIT = {"mm": 1, "cm": 10, "um": 0.001, "μm": 0.001}
_LENGTH = (
    r"(?P<under><=?|≤|under|lessthan)?(?:~|≈|ca\.?|approx\.?|about)?"
    r"(?P<number>(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)(?P<unit>[mcuμ]m)?\.?"
)
_SHARE_OF_CORE = r"(\(<?[\d.,]+%\)|(of|mm/)[\d.,]+mm)$"


def parse_length(text: str, unit: str = "mm") -> float:
    """Read a length and return it in mm.

    A length such as "<1" counts as half of its limit, and the foci of "2 + 1.5" add up.
    """
    plain = re.sub(_SHARE_OF_CORE, "", "".join(text.casefold().split()))
    foci = [re.fullmatch(_LENGTH, part) for part in re.split(r"(?<!e)\+", plain)]
    total_mm = 0.0
    for focus in reversed(foci):  # the last one's unit is also that of those before it
        if not focus:
            raise ValueError("must be a length such as 1.4, 1.4 mm or <1")
        unit = focus["unit"] or unit
        total_mm += (
            float(focus["number"].replace(",", ".")) * _MM_PER_UNIT[unit] / (2 if focus["under"] else 1)
        )
    return millimetres(str(round(total_mm, 9)))


def row_length(row: Row) -> float | None:
    """Return a row's length of cancer in mm, if it gives one. The column's heading may name the unit."""
    heading = row.header.renamed.get("cancer_length_mm", "")
    unit = next((word for word in plain_heading(heading.casefold()).split("_") if word in _MM_PER_UNIT), "mm")
    return row.optional("cancer_length_mm", partial(parse_length, unit=unit))


def cancer_length(row: Row, grade: Grade) -> float | None:
    """Return a row's length of cancer in mm, and refuse one beside a benign grade.

    For ASAP it is None, since the size of an atypical focus is no length of cancer.
    """
    length_mm = row_length(row)
    if grade.is_asap:
        return None
    if length_mm and not grade.isup:
        raise row.error(f"the core is benign, but has {length_mm:g} mm of cancer")
    return length_mm
