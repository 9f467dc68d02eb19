"""Pathologists' grades of a slide are compared here with each other and with the report."""

from typing import NamedTuple

from models.case.corrections import ASAP
from models.case.history import SlideState
from models.case.slides import CaseSlide, Role
from models.grading.findings import Status
from models.grading.gleason import GleasonScore
from plugin.store.schema import ReviewRow, SlideRow


class Grade(NamedTuple):
    """A grade is a grade group, 0 for benign, with its Gleason score if that is known."""

    isup: int | None  # none if it is suspicious
    gleason_score: str | None  # none if benign, or if only the grade group is known


def slide_state(slide: SlideRow, actions: int | None = None) -> SlideState:
    """Return a slide's current result with its history of corrections applied, or its first `actions`."""
    history = tuple(row.correction for row in slide.standing_corrections[:actions])
    return CaseSlide(slide.name, slide.current.result if slide.current else None, corrections=history).state


def reported_grade(slide: SlideRow) -> Grade | None:
    """Return a slide's highest grade after its corrections, or None if nothing on it was assessed."""
    if not (slide.current and (worst := slide_state(slide).worst)):
        return None
    return Grade(worst.isup, str(worst.gleason_score) if worst.gleason_score else None)


def latest_reviews(slide: SlideRow) -> dict[str, ReviewRow]:
    """Return each reader's latest grade of a slide, by the reader's name."""
    return {review.user: review for review in slide.reviews}


def held_reviews(slide: SlideRow) -> list[ReviewRow]:
    """Return each reader's latest grade of a slide, unless they have since given it another in the report."""
    return [
        review
        for user, review in latest_reviews(slide).items()
        if not any(
            row.correction.user == user and row.created_at > review.created_at and _revises(slide, at, review)
            for at, row in enumerate(slide.standing_corrections)
        )
    ]


def _revises(slide: SlideRow, at: int, review: ReviewRow) -> bool:
    """Tell whether the correction at this place in a slide's history takes its author's grade back.

    Clearing or excluding one core does so only if that core held the finding which they graded.
    """
    action = slide.standing_corrections[at].correction
    is_flagging = isinstance(action.grade, GleasonScore) or (action.grade == ASAP and not review.isup)
    if is_flagging or not action.core:
        return bool(action.grade)
    before, after = (slide_state(slide, actions).worst for actions in (at, at + 1))
    if not (before and after):
        return True
    is_changed = (after.isup, after.gleason_score) != (before.isup, before.gleason_score)
    return is_changed and before.status == status_of(review.isup)


def status_of(isup: int | None) -> Status:
    """Return the status of assessed tissue with this grade group. Suspicious tissue has none."""
    return Status.SUSPICIOUS if isup is None else Status.CANCER if isup else Status.BENIGN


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
