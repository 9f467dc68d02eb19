"""These are the labels that training tissue can have."""

from enum import IntEnum


class Label(IntEnum):
    """What is known of a piece of tissue. The numbers are the values of a label mask."""

    UNKNOWN = 0
    BENIGN = 1
    CANCER = 2  # of an unknown or mixed pattern
    PATTERN_3 = 3
    PATTERN_4 = 4
    PATTERN_5 = 5


CANCER_LABELS = Label.CANCER, Label.PATTERN_3, Label.PATTERN_4, Label.PATTERN_5
