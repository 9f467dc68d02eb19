"""These rules say what a blind reader may see.

Other readers' grades are hidden too, since they may repeat the model's.
"""

from flask import abort, g

from plugin.store.case.grades import latest_reviews
from plugin.store.case.worklist import Reading
from plugin.store.schema import CaseRow, SlideRow


def hides_slide(slide: SlideRow) -> bool:
    """Tell whether the user reads blind, and has yet to grade this slide before seeing its findings."""
    return bool(g.user.is_blind and slide.needs_blind_grade and g.user.name not in latest_reviews(slide))


def hides_case(case: CaseRow) -> bool:
    """Tell whether any slide of a case is hidden from the user, and so its report is too."""
    return any(map(hides_slide, case.slides))


def require_sight(subject: SlideRow | CaseRow) -> None:
    """Answer 403 if the findings of a slide or case are hidden from the user."""
    if isinstance(subject, SlideRow) and hides_slide(subject):
        abort(403, "You are reading blind. This opens once you have saved your grade of the slide.")
    if isinstance(subject, CaseRow) and hides_case(subject):
        abort(403, "You are reading blind. This opens once you have graded every slide of the case.")


def reading_of(case: CaseRow) -> Reading:
    """Return how far a case is read. For a blind reader, only their own grades count."""
    if not g.user.is_blind:
        return Reading.of(case.is_begun, case.is_reviewed)
    is_begun = any(g.user.name in latest_reviews(slide) for slide in case.slides)
    return Reading.of(is_begun, not hides_case(case))


def awaits_grade(slide: SlideRow) -> bool:
    """Tell whether a slide still needs this user's grade."""
    return hides_slide(slide) or (slide.is_to_read and g.user.name not in latest_reviews(slide))
