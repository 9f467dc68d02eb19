"""This module reads Gleason scores, grade groups and lengths of cancer as pathologists write them."""

import re
from functools import partial, reduce
from operator import or_
from unicodedata import normalize

from dicom_io.tables.diagnoses import Stated, may_be_more_than_benign, stated_in
from dicom_io.tables.headings import plain_heading
from dicom_io.tables.rows import Row, millimetres
from models.case.diagnoses import ASAP, Grade, Ungraded
from models.grading.gleason import GleasonScore

GRADE_COLUMNS = ({"gleason_score"}, {"isup"}, {"diagnosis"}, {"primary_pattern", "secondary_pattern"})
_GRADES_OF_TOTAL = {"6": {1}, "7": {2, 3}, "7a": {2}, "7b": {3}, "8": {4}, "9": {5}, "10": {5}}
_SCORE_OF_GRADE = {1: GleasonScore(3, 3), 2: GleasonScore(3, 4), 3: GleasonScore(4, 3)}
# 2026-03-04, 4/3/26, 04.03., 4-Mar, Mar-04, 04. Mrz, and a date's serial number.
_DATE = r"\d+[-/.]\d+[-/.].*|0\d[-/.]\d+|\d+[-/.]*[^\W\d]{3,}([-/.]\d*)?|[^\W\d]{3,4}[-/.]\d+|[345]\d{4}"

_MM_PER_UNIT = {"mm": 1, "cm": 10, "um": 0.001, "μm": 0.001}
_LENGTH = (
    r"(?P<under><=?|≤|under|lessthan)?(?:~|≈|ca\.?|approx\.?|about)?"
    r"(?P<number>(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)(?P<unit>[mcuμ]m)?\.?"
)
_SHARE_OF_CORE = r"(\(<?[\d.,]+%\)|(of|mm/)[\d.,]+mm)$"


def parse_isup(text: str) -> int:
    """Read a grade group, with 0 for benign. A Gleason score counts as its group, and ASAP is refused."""
    if (grade := parse_grade_group(text)).is_asap or grade.ungraded:
        raise ValueError("must be a grade from 1 to 5, or 0 or benign")
    return grade.isup


def parse_grade_group(text: str) -> Grade:
    """Read a cell in which a bare number is a grade group. It may also hold a score or a word."""
    return _grade(_in_group_cell(text))


def parse_score(text: str) -> Grade:
    """Read a cell that holds a Gleason score, or a word such as benign or ASAP."""
    return _grade(_in_score_cell(text))


def has_diagnosis(row: Row) -> bool:
    """Tell whether any of the row's columns for a grade is filled."""
    return any(row.has(column) for columns in GRADE_COLUMNS for column in columns)


def specimen_name(text: str) -> str:
    """Return a specimen's name without a word such as "Part" before it."""
    return re.sub(r"^(specimen|part|jar|pot|vial)[ :]+", "", text, flags=re.IGNORECASE)


def row_grade(row: Row) -> Grade:
    """Return a row's diagnosis if it is benign, ASAP or a grade group, and otherwise raise RowError."""
    if (grade := row_diagnosis(row)).ungraded:
        raise row.error(f"{grade} has no grade to learn from; leave the row out")
    return grade


def row_diagnosis(row: Row) -> Grade:
    """Return a row's diagnosis from all the columns that speak of it, which must agree."""
    cells = {
        "gleason_score": row.optional("gleason_score", _in_score_cell),
        "isup": row.optional("isup", _in_group_cell),
        "primary_pattern": _in_pattern_cells(row),
    }
    others = [cell for cell in cells.values() if cell]
    is_settled = any(cell.has_grade for cell in others) or (
        others and not may_be_more_than_benign(row["diagnosis"])
    )
    # Beside a grade, the diagnosis may be any text.
    cells["diagnosis"] = (
        stated_in(row["diagnosis"]) if is_settled else row.optional("diagnosis", _in_diagnosis_cell)
    )
    stated = {column: cell for column, cell in cells.items() if cell}
    if not stated:
        column = next((column for column in cells if column in row.cells), "gleason_score")
        raise row.error(f"{row.heading(column)} is missing; for a core without cancer, write benign")
    try:
        return _grade(reduce(or_, stated.values()))
    except ValueError as error:
        written = " and ".join(f"{row.heading(column)} is {row[column]!r}" for column in stated)
        raise row.error(f"{written}, but {error}") from None


def check_grade_cells(row: Row) -> None:
    """Raise RowError if the row's grade group cannot be read.

    `row_grade` stops at a faulty score, and this finds a second fault beside it.
    """
    row.optional("isup", _in_group_cell)


def _in_group_cell(text: str) -> Stated:
    """Return what a cell of the grade group's column states, or raise ValueError."""
    bare = re.fullmatch(r"[0-5]|iv|v|i{1,3}", plain := _plain(text))
    stated = _in_cell(f"gg {plain}" if bare else re.sub(r"^([1-5]) ?\(", r"gg \1 (", text))
    if not stated or (stated.totals and not stated.scores and not stated.groups):
        raise ValueError("must be a grade from 1 to 5, or 0, benign, HGPIN or ASAP")
    return stated


def _in_score_cell(text: str) -> Stated:
    """Return what a cell of the Gleason score's column states, or raise ValueError."""
    if stated := _in_cell(text):
        return stated
    raise ValueError("must be like 3+4, with patterns from 3 to 5, or benign, HGPIN or ASAP")


def _in_diagnosis_cell(text: str) -> Stated:
    """Return what a cell of the diagnosis column states, or raise ValueError."""
    if stated := _in_cell(text):
        return stated
    raise ValueError("that is not understood; write a score such as 3+4, or benign, HGPIN or ASAP")


def _in_pattern_cells(row: Row) -> Stated | None:
    """Return the score in the columns of the primary and secondary pattern, if the row fills them."""
    columns = "primary_pattern", "secondary_pattern"
    if not all(column in row.cells for column in columns) or not any(map(row.has, columns)):
        return None
    primary, secondary = (_plain(row[column]) for column in columns)
    if stated := stated_in(f"{primary}+{secondary}"):
        return stated
    raise row.error(f"the patterns are {primary!r} and {secondary!r}, but each must be 3, 4 or 5")


def _in_cell(text: str) -> Stated | None:
    """Return what a cell states, or None if it is not understood. A score that became a date is refused."""
    if (plain := _plain(text)) == "0":
        return Stated(words={"benign"})
    if re.fullmatch(_DATE, plain) and not re.fullmatch(r"(gg|gs|isup)[-.]\d+", plain):
        raise ValueError(
            "that is a date, as Excel makes of 3-4 or 3/4. Format the column as text, and type it as 3+4"
        )
    return stated_in(plain if plain.isdigit() else text)


def _grade(stated: Stated) -> Grade:
    """Return the one grade that fits all that was stated, or raise a ValueError that says why none does."""
    if not stated.has_grade:
        return _without_grade(stated.words)
    # HGPIN or ASAP beside a cancer is a second finding. Plain "benign" beside one is a contradiction.
    if stated.words & {"benign", "no_cancer"} or 0 in stated.groups:
        raise ValueError("that is both benign and cancer")
    if "no_prostate" in stated.words:
        raise ValueError("that is both cancer and no prostatic tissue")
    if len(stated.scores) > 1 or len(stated.groups) > 1:
        raise ValueError("those are several grades; keep the one that counts")
    score = next(iter(stated.scores), None)
    if score and stated.tertiary and stated.tertiary > score.secondary:
        as_for_biopsies = GleasonScore(score.primary, stated.tertiary)
        if stated.groups == {as_for_biopsies.isup} != {score.isup}:
            return Grade(as_for_biopsies.isup, as_for_biopsies, has_tertiary=True)
    if score and any(int(total.rstrip("ab")) != score.total for total in stated.totals):
        raise ValueError("the patterns do not add up to that sum")
    possible = {score.isup} if score else {1, 2, 3, 4, 5}
    possible = possible.intersection(*(_GRADES_OF_TOTAL.get(total, ()) for total in stated.totals))
    if stated.groups and possible and not possible & stated.groups:
        raise ValueError(f"that score is ISUP {' or '.join(map(str, sorted(possible)))}")
    if len(possible := possible & (stated.groups or possible)) != 1:
        raise ValueError("that may be 3+4 or 4+3; write the patterns" if possible else "that is no one score")
    isup = possible.pop()
    score = score or (GleasonScore(5, 5) if "10" in stated.totals else _SCORE_OF_GRADE.get(isup))
    return Grade(isup, score, has_tertiary=stated.tertiary is not None)


def _without_grade(words: set[str]) -> Grade:
    """Return the diagnosis that these findings make where no grade is stated, or raise ValueError."""
    if "cancer" in words and not words & {"no_grade", "never_graded"}:
        raise ValueError('a cancer needs its Gleason score or grade group, or the words "cannot be graded"')
    if words & {"cancer", "never_graded"}:
        if words & {"benign", "no_cancer", "no_prostate"}:
            raise ValueError("that both names a cancer and denies it")
        return Grade(0, ungraded=Ungraded.CANCER)
    if "intraductal" in words:
        if "benign" in words:
            raise ValueError("that is both benign and intraductal carcinoma")
        return Grade(0, ungraded=Ungraded.INTRADUCTAL)
    if "asap" in words:
        return ASAP
    if words == {"no_grade"}:
        raise ValueError('that does not say whether there is cancer; write "cancer, cannot be graded"')
    return Grade(0, ungraded=Ungraded.NO_PROSTATE if "no_prostate" in words else None)


def _plain(text: str) -> str:
    """Return the text in lower case without spaces, and a whole number without a spreadsheet's .0."""
    return re.sub(r"^(\d+)([.,]0+)?(e\+?0+)?$", r"\1", "".join(normalize("NFKC", text).lower().split()))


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
    if length_mm and not grade.is_carcinoma:
        raise row.error(f"the core is benign, but has {length_mm:g} mm of cancer")
    return length_mm
