"""Defines a pathologist's diagnosis, and a case's sign-out as the LIS reports it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from models.grading.gleason import GleasonScore


class Ungraded(StrEnum):
    """A diagnosis that has no grade group, and is neither benign nor ASAP."""

    CANCER = "cancer that cannot be graded"
    INTRADUCTAL = "intraductal carcinoma"
    NO_PROSTATE = "no prostatic tissue"


@dataclass(frozen=True)
class Grade:
    """A pathologist's diagnosis: benign, ASAP, a grade group with its score where known, or `ungraded`."""

    isup: int  # 0 where there is no grade group
    score: GleasonScore | None = None  # where it is known
    has_tertiary: bool = False
    is_asap: bool = False  # atypical small acinar proliferation: neither benign nor cancer
    ungraded: Ungraded | None = None

    @property
    def is_carcinoma(self) -> bool:
        """Whether it names a carcinoma of any kind, with or without a grade."""
        return bool(self.isup) or self.ungraded in (Ungraded.CANCER, Ungraded.INTRADUCTAL)

    @property
    def severity(self) -> tuple[int, ...]:
        """What orders diagnoses from no prostatic tissue, through benign and ASAP, to the highest grade."""
        is_cancer, has_prostate = self.ungraded == Ungraded.CANCER, self.ungraded != Ungraded.NO_PROSTATE
        return self.isup, is_cancer, self.is_carcinoma, self.is_asap, has_prostate

    def __str__(self) -> str:
        if not self.isup:
            return str(self.ungraded or ("ASAP" if self.is_asap else "benign"))
        return str(self.score) if self.score else f"ISUP {self.isup}"


ASAP = Grade(0, is_asap=True)


def worst_of(grades: Iterable[Grade | None]) -> Grade | None:
    """Return the most severe of some diagnoses, or None if there is none."""
    return max(filter(None, grades), key=lambda grade: grade.severity, default=None)


@dataclass(frozen=True)
class SignedSpecimen:
    """What was signed for one specimen or, without a name, for the whole case."""

    name: str | None
    grade: Grade | None  # None if the LIS lists it without a diagnosis that can be read


@dataclass(frozen=True)
class SignOut:
    """The diagnosis that a pathologist has signed for one case."""

    accession: str
    specimens: tuple[SignedSpecimen, ...]
    patient_id: str = ""  # empty if the LIS does not say

    @property
    def is_complete(self) -> bool:
        """Whether every specimen that it lists has its diagnosis."""
        return all(specimen.grade for specimen in self.specimens)

    def __str__(self) -> str:
        return "; ".join(f"{one.name or 'case'}: {one.grade or 'no diagnosis'}" for one in self.specimens)
