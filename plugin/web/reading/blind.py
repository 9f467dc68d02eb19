"""This is the one gate that decides what a blind reader gets.

A slide is hidden until they have graded it or its case is signed out, whatever the model or anyone else has
made of it. Other readers' grades are hidden too, since they may repeat the model's.
"""

from flask import abort, g, request

from plugin.store.case.grades import latest_reviews
from plugin.store.case.status import has_conclusion, readers_of
from plugin.store.case.worklist import Reading
from plugin.store.schema import CaseRow, SlideRow
from plugin.web.parts import case_or_404, slide_or_404

_SLIDE, _CASE = "/slides/<int:number>", "/cases/<int:number>"
# These give no finding, or ask `hides_slide` and `hides_case` for each part of their answer.
_OPEN_ROUTES = {
    _SLIDE,
    f"{_SLIDE}/<int:revision>/tiles/<int:depth>/<int:column>/<int:row>.jpg",
    f"{_SLIDE}/corrections/<int:correction_id>/withdraw",
    *(
        f"{_SLIDE}/{name}"
        for name in ("thumbnail.jpg", "grade", "corrections", "analyse", "resend", "delete")
    ),
    _CASE,
    *(f"{_CASE}/{name}" for name in ("complete", "urgent", "resend")),
}


def guard_blind_reading() -> None:
    """Refuse every other route of a hidden slide or case, so that a new route is closed by default."""
    route, arguments = str(request.url_rule), request.view_args or {}
    if not g.get("user") or not g.user.is_blind or route in _OPEN_ROUTES:
        return
    if route.startswith(_SLIDE):
        require_sight(slide_or_404(arguments["number"]))
    elif route.startswith(_CASE) and hides_case(case_or_404(arguments["number"])):
        abort(403, "You are reading blind. This opens once you have graded every slide of the case.")


def hides_slide(slide: SlideRow) -> bool:
    """Tell whether the user reads blind, and this slide is neither graded by them nor signed out."""
    return bool(g.user.is_blind and not slide.is_unblinded and g.user.name not in latest_reviews(slide))


def hides_case(case: CaseRow) -> bool:
    """Tell whether a case's report is hidden from the user, because it speaks of a hidden slide."""
    return any(slide.needs_blind_grade and hides_slide(slide) for slide in case.slides)


def require_sight(slide: SlideRow) -> None:
    """Answer 403 if a slide's findings are hidden from the user."""
    if hides_slide(slide):
        abort(403, "You are reading blind. This opens once you have saved your grade of the slide.")


def reading_of(case: CaseRow) -> Reading:
    """Return how far a case is read. For a blind reader, only their own grades count."""
    if not g.user.is_blind:
        return Reading.of(case.is_begun, case.is_reviewed)
    is_begun = any(g.user.name in latest_reviews(slide) for slide in case.slides)
    return Reading.of(is_begun, not hides_case(case) and has_conclusion(case))


def awaits_grade(slide: SlideRow) -> bool:
    """Tell whether a slide still needs this user's grade."""
    if g.user.is_blind:
        return slide.needs_blind_grade and hides_slide(slide)
    return slide.is_to_read and g.user.name not in readers_of(slide)
