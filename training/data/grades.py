"""Gleason scores and ISUP grades, as people write them."""

import re
from dataclasses import dataclass

from models.grading.gleason import GleasonScore
from training.data.labels import Label
from training.data.tables import Row

_BENIGN = {"0", "0+0", "0+0=0", "benign", "negative", "neg", "nocancer", "normal"}
_FORMS = (
    r"(?P<primary>[345])\+(?P<secondary>[345])(=(?P<sum>\d+)[ab]?)?",
    r"(?P<primary>[345])\+(?P<secondary>[345])\((?P<sum>\d+)[ab]?\)",
    r"(?P<sum>\d+)[ab]?[(=](?P<primary>[345])\+(?P<secondary>[345])\)?",
)
_ONLY_SCORE = {
    "6": GleasonScore(3, 3),
    "7a": GleasonScore(3, 4),
    "7b": GleasonScore(4, 3),
    "10": GleasonScore(5, 5),
}
_SCORE_OF_GRADE = {1: GleasonScore(3, 3), 2: GleasonScore(3, 4), 3: GleasonScore(4, 3)}
# 2026-03-04, 4/3/26, 04.03., 4-Mar, Mar-04, 04. Mrz, and a date's serial number.
_DATE = r"\d+[-/.]\d+[-/.].*|0\d[-/.]\d+|\d+[-/.]*[^\W\d]{3,}([-/.]\d*)?|[^\W\d]{3,4}[-/.]\d+|[345]\d{4}"


@dataclass(frozen=True)
class Grade:
    isup: int  # 0 is benign
    score: GleasonScore | None = None  # where it is known

    @property
    def label(self) -> Label:
        """Only a pure core says which pattern its cancer has."""
        if self.score and self.score.primary == self.score.secondary:
            return Label(self.score.primary)
        return Label.CANCER if self.isup else Label.BENIGN

    def __str__(self) -> str:
        return str(self.score) if self.score else f"ISUP {self.isup}" if self.isup else "benign"


def parse_isup(text: str) -> int:
    """A Gleason score counts as its grade."""
    plain = _plain(text)
    if match := re.fullmatch(r"(?:isup|gg|grade|group)*([0-5])", plain):
        return int(match[1])
    if plain in _BENIGN or "+" in plain:
        return parse_score(text).isup
    _refuse_a_date(plain)
    raise ValueError("must be a grade from 1 to 5, or 0 or benign")


def parse_score(text: str) -> Grade:
    plain = re.sub(r"^(gleason(score)?|gs):?", "", _plain(text))
    if plain in _BENIGN:
        return Grade(0)
    if plain in ("8", "9"):
        return Grade(int(plain) - 4)
    score = _ONLY_SCORE.get(plain)
    if match := next(filter(None, (re.fullmatch(form, plain) for form in _FORMS)), None):
        score = GleasonScore(int(match["primary"]), int(match["secondary"]))
        if int(match["sum"] or score.total) != score.total:
            raise ValueError("the patterns do not add up to that sum")
    if score:
        return Grade(score.isup, score)
    if plain == "7":
        raise ValueError("that may be 3+4 or 4+3; write the patterns")
    _refuse_a_date(plain)
    raise ValueError("must be like 3+4, with patterns from 3 to 5, or negative")


def row_grade(row: Row) -> Grade:
    """From `gleason_score`, `isup`, or both if they agree."""
    isup = row.optional("isup", parse_isup)
    if isup is not None and (
        not row.has("gleason_score") or (row["gleason_score"], isup) in (("7", 2), ("7", 3))
    ):
        return Grade(isup, _SCORE_OF_GRADE.get(isup))
    if "gleason_score" not in row.cells:
        raise row.error("isup is missing")
    grade = row.parsed("gleason_score", parse_score)
    if isup not in (None, grade.isup):
        raise row.error(f"gleason_score {row['gleason_score']} is ISUP {grade.isup}, but isup says {isup}")
    return grade


def _plain(text: str) -> str:
    return re.sub(r"^(\d+)[.,]0+$", r"\1", "".join(text.lower().split()))


def _refuse_a_date(plain: str) -> None:
    if re.fullmatch(_DATE, plain):
        raise ValueError(
            "that is a date, as Excel makes of 3-4 or 3/4. Format the column as text, and type it as 3+4"
        )
