"""Reasons withhold a slide's findings, and warnings doubt them. Codes are stable, and wording is not."""

from dataclasses import dataclass
from enum import StrEnum


class ReasonCode(StrEnum):
    """The kinds of reason for which a slide is not assessed."""

    NO_TISSUE = "no_tissue"
    TOO_COARSE = "too_coarse"
    GREYSCALE = "greyscale"
    WRONG_COLOURS = "wrong_colours"
    OTHER_STAIN = "other_stain"
    OTHER_ORGAN = "other_organ"
    LABEL_ONLY = "label_only"
    UNREADABLE = "unreadable"
    UNSUPPORTED = "unsupported"
    INCOMPLETE = "incomplete"
    TOO_LARGE = "too_large"
    UNKNOWN_SCALE = "unknown_scale"
    IMPLAUSIBLE_SCALE = "implausible_scale"
    CONFLICTING_IDENTITY = "conflicting_identity"
    CONFLICTING_FILES = "conflicting_files"
    SEVERAL_SCANS = "several_scans"
    TOO_LITTLE_JUDGED = "too_little_judged"
    TOO_LITTLE_TISSUE = "too_little_tissue"
    OUT_OF_FOCUS = "out_of_focus"
    ANALYSIS_FAILED = "analysis_failed"

    @property
    def heading(self) -> str:
        """Return the words that the reason starts with. They never quote a file, so they may be logged."""
        return _HEADINGS.get(self) or self.replace("_", " ")

    def because(self, detail: str) -> "Reason":
        """Return a reason of this kind, with the detail after its heading."""
        return Reason(self, f"{self.heading}: {detail}")


_HEADINGS = {
    ReasonCode.ANALYSIS_FAILED: "the analysis failed",
    ReasonCode.OTHER_STAIN: "not H&E",
    ReasonCode.OTHER_ORGAN: "not prostate",
}


@dataclass(frozen=True)
class Reason:
    """Why a slide was not assessed, as a code for programs and a text for people."""

    code: ReasonCode
    text: str

    def __str__(self) -> str:
        return self.text

    def noting(self, remark: str) -> "Reason":
        """Return the same reason with a remark in brackets after it."""
        return Reason(self.code, f"{self.text} ({remark})")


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
    OVERRULED_SCALE = "overruled_scale"
    NOT_A_NEEDLE_BIOPSY = "not_a_needle_biopsy"
    UNSURE_LEVELS = "unsure_levels"
    TOUCHING_CORES = "touching_cores"
    UNSURE_LENGTH = "unsure_length"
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
