"""A warning is a doubt about findings that keep their numbers.

The codes are stable, and the wording is not.
"""

from dataclasses import dataclass
from enum import StrEnum


class WarningCode(StrEnum):
    """The kinds of warning that a slide's findings can carry."""

    UNFAMILIAR_TISSUE = "unfamiliar_tissue"
    UNFAMILIAR_STAIN = "unfamiliar_stain"
    FOREIGN_FOCUS = "foreign_focus"
    UNTAUGHT_PATTERN = "untaught_pattern"
    BLUR = "blur"
    INK = "ink"
    SCANT_TISSUE = "scant_tissue"
    PARTLY_JUDGED = "partly_judged"
    PARTIAL_LEVEL = "partial_level"
    UNEQUAL_SPACING = "unequal_spacing"
    NOT_A_NEEDLE_BIOPSY = "not_a_needle_biopsy"
    UNSURE_LEVELS = "unsure_levels"
    SEVERAL_SCANS = "several_scans"
    NO_HEAT_MAPS = "no_heat_maps"
    NO_REPORT = "no_report"

    def saying(self, text: str) -> "SlideWarning":
        """Return a warning of this kind with this text."""
        return SlideWarning(self, text)


@dataclass(frozen=True)
class SlideWarning:
    """A doubt about a slide's findings, as a code for programs and a text for people."""

    code: WarningCode
    text: str

    def __str__(self) -> str:
        return self.text
