"""Names the findings that only a pathologist can enter, since the model does not look for them."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from pydantic import BaseModel, ConfigDict


class Feature(StrEnum):
    """Something that a biopsy report mentions beside the grade, and that the model does not assess."""

    PERINEURAL_INVASION = "perineural_invasion"
    EXTRAPROSTATIC_EXTENSION = "extraprostatic_extension"
    CRIBRIFORM = "cribriform_carcinoma"
    INTRADUCTAL = "intraductal_carcinoma"
    HIGH_GRADE_PIN = "high_grade_pin"
    ASAP = "atypical_small_acinar_proliferation"

    @property
    def words(self) -> str:
        """Its name within a sentence."""
        return "high-grade PIN" if self == Feature.HIGH_GRADE_PIN else self.replace("_", " ")

    @property
    def label(self) -> str:
        """Its name at the start of a line."""
        return self.words[0].upper() + self.words[1:]


# A feature of invasive cancer needs this grade group. Cribriform glands are pattern 4.
LEAST_GROUP = {Feature.PERINEURAL_INVASION: 1, Feature.EXTRAPROSTATIC_EXTENSION: 1, Feature.CRIBRIFORM: 2}


class Entry(BaseModel):
    """A pathologist's word that a feature is present on a slide, or absent from it."""

    model_config = ConfigDict(frozen=True)

    feature: Feature
    is_present: bool
    slide: str
    user: str

    @property
    def follows_grade(self) -> bool:
        """Whether it is true only while its slide's grade counts."""
        return self.is_present and self.feature in (*LEAST_GROUP, Feature.ASAP)

    @property
    def is_intraductal_carcinoma(self) -> bool:
        """Whether it says that there is intraductal carcinoma."""
        return self.is_present and self.feature == Feature.INTRADUCTAL

    @property
    def words(self) -> str:
        """The entry as a line on its own slide's page."""
        return f"{self.feature.label}: {presence(self.is_present)} ({self.user})"


def presence(is_present: bool) -> str:
    """Return "present" or "absent"."""
    return "present" if is_present else "absent"


def feature_words(entries: Sequence[Entry]) -> dict[Feature, str]:
    """Say of each entered feature where it is present, where it is absent, and who says so.

    The slides are named, since "absent" says nothing of the others.
    """
    words = {}
    for feature in Feature:
        own = [entry for entry in entries if entry.feature == feature]
        slides = {side: _listed(one.slide for one in own if one.is_present == side) for side in (True, False)}
        if places := "; ".join(f"{presence(side)} in {names}" for side, names in slides.items() if names):
            words[feature] = f"{places} (pathologist: {_listed(entry.user for entry in own)})"
    return words


def not_looked_for(entries: Sequence[Entry]) -> str:
    """Return the line that names the features of which no pathologist has said anything, or no text."""
    left = ", ".join(feature.words for feature in Feature if all(one.feature != feature for one in entries))
    return left and f"Not assessed: {left.replace(' carcinoma, intraductal', ' and intraductal')}."


def _listed(names: Iterable[str]) -> str:
    """Join names with commas, each once."""
    return ", ".join(dict.fromkeys(names))
