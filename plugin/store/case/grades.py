"""Pathologists' grades of a slide are compared here with each other and with the report."""

from collections.abc import Sequence
from typing import NamedTuple

from models.case.corrections import BENIGN, Correction, combined, corrected_cores
from models.case.slides import Role
from models.grading.core_findings import severity
from models.grading.findings import Findings
from models.grading.gleason import GleasonScore
from plugin.store.schema import ReviewRow, SlideRow


class Grade(NamedTuple):
    """A grade is a grade group, 0 for benign, with its Gleason score if that is known."""

    isup: int | None  # none if it is suspicious
    gleason_score: str | None  # none if benign, or if only the grade group is known


def corrected_grade(findings: Findings, corrections: Sequence[Correction]) -> Grade | None:
    """Return a slide's highest grade after its corrections.

    It is None if nobody has assessed the slide, or if none of its cores counts.
    """
    grade = combined(corrections).grade
    if grade == BENIGN:
        return Grade(0, None)
    if isinstance(grade, GleasonScore):
        return Grade(grade.isup, str(grade))
    if not (cores := corrected_cores(findings, corrections)):
        return None
    highest = max(cores, key=severity)
    return Grade(highest.isup, str(highest.gleason_score) if highest.gleason_score else None)


def reported_grade(slide: SlideRow) -> Grade | None:
    """Return the grade of a slide's current result after its corrections, or None if it has none."""
    corrections = [row.correction for row in slide.standing_corrections]
    return corrected_grade(slide.current.result, corrections) if slide.current else None


def latest_reviews(slide: SlideRow) -> dict[str, ReviewRow]:
    """Return each reader's latest grade of a slide, by the reader's name."""
    return {review.user: review for review in slide.reviews}


def readers_disagree(slide: SlideRow) -> bool:
    """Tell whether readers' latest grades of a slide differ in grade group or Gleason score."""
    reviews = latest_reviews(slide).values()
    scores = {review.gleason_score for review in reviews} - {None}
    return len({review.isup for review in reviews}) > 1 or len(scores) > 1


def differing_reviews(slide: SlideRow, part: Role) -> list[ReviewRow]:
    """Return the readers' latest grades whose grade group is not the one in the report.

    Of a slide that does not count, the report says no cancer.
    """
    if not slide.reviews or part in (Role.EXCLUDED, Role.UNDER_WAY):
        return []
    reported = reported_grade(slide) if part in (Role.COUNTED, Role.REPLACED) else None
    isup = reported.isup if reported else 0
    return [review for review in latest_reviews(slide).values() if review.isup != isup]
