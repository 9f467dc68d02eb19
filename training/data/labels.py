"""These are the labels that training tissue can have."""

from enum import IntEnum

from models.case.diagnoses import Grade


class Label(IntEnum):
    """What is known of a piece of tissue. The numbers are the values of a label mask."""

    UNKNOWN = 0
    BENIGN = 1
    CANCER = 2  # of an unknown or mixed pattern
    PATTERN_3 = 3
    PATTERN_4 = 4
    PATTERN_5 = 5

    @classmethod
    def of(cls, grade: Grade) -> "Label":
        """Return the label of tissue with this diagnosis. Only a pure score names a pattern."""
        if grade.score and grade.score.primary == grade.score.secondary and not grade.has_tertiary:
            return cls(grade.score.primary)
        return cls.CANCER if grade.isup else cls.UNKNOWN if grade.is_asap or grade.ungraded else cls.BENIGN


CANCER_LABELS = Label.CANCER, Label.PATTERN_3, Label.PATTERN_4, Label.PATTERN_5
