"""A slide's grade says which patterns its cancer has, though not where they lie."""

from models.grading.gleason import GleasonScore
from models.networks.scores import PATTERNS
from training.data.labels import Label
from training.data.sample import Sample

Shares = tuple[float, ...]  # of PATTERNS; all 0 where nothing is known
NO_PATTERN: Shares = (0.0,) * len(PATTERNS)

# Our choices. The primary pattern takes over half of a cancer, and the secondary one the rest.
_PRIMARY_SHARE = 0.7
_TERTIARY_SHARE = 0.05
_SCORES_OF_GRADE = {
    1: {(3, 3): 1.0},
    2: {(3, 4): 1.0},
    3: {(4, 3): 1.0},
    4: {(4, 4): 0.9, (3, 5): 0.065, (5, 3): 0.035},
    5: {(4, 5): 0.7, (5, 4): 0.2, (5, 5): 0.1},
}


def pattern_shares(sample: Sample, label: Label, pure_cores_only: bool = False) -> Shares:
    """Return the expected share of each Gleason pattern in a sample's tissue with this label."""
    if pure_cores_only and sample.label not in PATTERNS:
        return NO_PATTERN
    if label in PATTERNS:
        return tuple(float(label == pattern) for pattern in PATTERNS)
    if label != Label.CANCER or not (grade := sample.grade):
        return NO_PATTERN
    scores = {_patterns(grade.score): 1.0} if grade.score else _SCORES_OF_GRADE[grade.isup]
    shares = dict.fromkeys(PATTERNS, _TERTIARY_SHARE * grade.has_tertiary)
    for (primary, secondary), chance in scores.items():
        shares[primary] += chance * _PRIMARY_SHARE
        shares[secondary] += chance * (1 - _PRIMARY_SHARE)
    return tuple(share / sum(shares.values()) for share in shares.values())


def _patterns(score: GleasonScore) -> tuple[int, int]:
    """Return a score's primary and secondary pattern."""
    return score.primary, score.secondary
