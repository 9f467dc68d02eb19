"""Steps 6 to 8 of the method: from a core's probabilities to its status and its grade group."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, model_validator

from models.base.arrays import Floats

GRADES = np.arange(1, 6)
_UNDER_GRADING_COST = 2
_TOO_HIGH_BY = GRADES[:, None] - GRADES  # the grade given x the true grade
_LOSS = np.where(_TOO_HIGH_BY < 0, -_UNDER_GRADING_COST * _TOO_HIGH_BY, _TOO_HIGH_BY)
_LEAST_SUSPICION = 0.5  # of the cancer threshold
_EVEN_ODDS = 0.5
_OnePerGrade = Field(min_length=len(GRADES), max_length=len(GRADES))


class Status(StrEnum):
    """What is known of a core, slide, specimen or case. Each has the first that any part of it has."""

    CANCER = "cancer"
    SUSPICIOUS = "suspicious"
    NOT_ASSESSED = "not_assessed"
    BENIGN = "benign"

    @property
    def severity(self) -> int:
        """A number to sort by, which is highest for cancer."""
        return -list(Status).index(self)

    @property
    def is_flagged(self) -> bool:
        """Whether there is a spot that a pathologist should look at."""
        return self in (Status.CANCER, Status.SUSPICIOUS)


def decide_isup(cancer_probability: float, grade_probabilities: Floats, cancer_threshold: float) -> int:
    """Decide as the paper does, at one threshold: 0 below it, and else the grade of least expected loss.

    Of two grades with the same loss, the higher is taken.
    """
    if cancer_probability < cancer_threshold:
        return 0
    expected_loss = (_LOSS @ grade_probabilities).round(9)
    return int(GRADES[::-1][expected_loss[::-1].argmin()])


def rescaled(grade_probabilities: Floats, scalars: Floats | tuple[float, ...]) -> Floats:
    """Multiply the grades' probabilities by a site's scalars, and make them add up to 1 again."""
    scaled = grade_probabilities * np.asarray(scalars)
    return np.asarray(scaled / scaled.sum(axis=-1, keepdims=True))


def without_gaps(possible_isup: Iterable[int]) -> tuple[int, ...]:
    """Fill a set of possible grade groups up to one range. A 0, for benign, stays apart from it."""
    possible = set(possible_isup)
    grades = possible - {0}
    return (0,) * (0 in possible) + (tuple(range(min(grades), max(grades) + 1)) if grades else ())


class ConformalLimits(BaseModel):
    """How unlikely each class's own cores may look, after Olsson et al. 2022."""

    model_config = ConfigDict(frozen=True)

    highest_for_benign: float  # probabilities of cancer
    lowest_for_cancer: float
    lowest_for_grade: Annotated[tuple[float, ...], _OnePerGrade]  # of that grade, given cancer

    def possible_grades(self, grade_probabilities: Floats) -> list[int]:
        """Return the grade groups that cannot be ruled out for a cancer. If none fits, none is ruled out."""
        return list(GRADES[grade_probabilities >= self.lowest_for_grade].tolist() or GRADES.tolist())


class Limits(BaseModel):
    """The two probabilities of cancer between which a core is suspicious."""

    model_config = ConfigDict(frozen=True)

    lower: float = Field(gt=0, le=1)  # under it a core is benign
    upper: float = Field(gt=0, le=1)  # over it a core is cancer

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.lower > self.upper:
            raise ValueError("the lower limit lies above the upper")
        return self

    def status(self, cancer_probability: float) -> Status:
        """Return the status that this probability of cancer gives a core."""
        if cancer_probability > self.upper:
            return Status.CANCER
        return Status.BENIGN if cancer_probability < self.lower else Status.SUSPICIOUS


class DecisionRule(BaseModel):
    """The part of a bundle that turns the trees' probabilities into findings, and that a site calibrates."""

    model_config = ConfigDict(frozen=True)

    cancer_threshold: float = Field(gt=0, lt=1)  # the paper's one threshold
    grade_scalars: Annotated[tuple[PositiveFloat, ...], _OnePerGrade] = (1.0,) * len(GRADES)
    conformal: ConformalLimits
    # Left out where there are none, since a bundle's id is a hash of its rule.
    fitted_limits: Limits | None = Field(None, exclude_if=lambda limits: limits is None)

    @property
    def limits(self) -> Limits:
        """The fitted limits, or else the range in which threshold and conformal limits leave a doubt."""
        threshold, conformal = self.cancer_threshold, self.conformal
        if fitted := self.fitted_limits:  # they widen to hold a threshold that was set by hand
            return Limits(lower=min(fitted.lower, threshold), upper=max(fitted.upper, threshold))
        # Too few benign cores leave their limit at 1, and then nothing could be cancer.
        benign_reach = conformal.highest_for_benign if conformal.highest_for_benign < 1 else _EVEN_ODDS
        lowest, _, highest = sorted((threshold, benign_reach, conformal.lowest_for_cancer))
        # One missed cancer among few would set a limit that casts doubt on nearly every benign core.
        return Limits(lower=max(lowest, _LEAST_SUSPICION * threshold), upper=highest)

    def decide(
        self, cancer_probability: float, grade_probabilities: Floats, has_confident_area: bool = False
    ) -> tuple[int | None, tuple[int, ...]]:
        """Return a core's grade group, and the groups that cannot be ruled out.

        The group is 0 for a benign core and None for a suspicious one. A core whose heat map has a confident
        area is never benign. The site's scalars must have been applied.
        """
        status = self.limits.status(cancer_probability)
        if status == Status.BENIGN and not has_confident_area:
            return 0, (0,)
        isup = decide_isup(1, grade_probabilities, self.cancer_threshold)
        possible = without_gaps({isup, *self.conformal.possible_grades(grade_probabilities)})
        return (isup, possible) if status == Status.CANCER else (None, (0, *possible))


class ModelIdentity(BaseModel):
    """What a result says of the model that made it."""

    model_config = ConfigDict(frozen=True)

    name: str
    id: str
    recipe: str
    calibration: str
    cancer_threshold: float
    limits: Limits | None = None  # results of earlier releases were decided by the threshold alone

    @property
    def title(self) -> str:
        """The model's name for people, with its id and any calibration.

        A calibrated bundle keeps the name of the one that it was made from.
        """
        calibration = "" if self.calibration == "none" else f" (calibration {self.calibration})"
        return f"{self.name} {self.id}{calibration}"
