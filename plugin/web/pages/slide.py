"""These routes are a slide's page, and what a pathologist says there: agree, grade, correct."""

from flask import Blueprint, abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from models.case.corrections import CorrectionError
from models.grading.findings import Findings
from plugin.store.case.grades import latest_reviews, reported_grade, slide_state
from plugin.store.schema import ReviewRow, SlideRow
from plugin.web.audit_trail import note, note_look
from plugin.web.parts import case_or_404, node, slide_or_404, whole_or_404
from plugin.web.reading import forms, pictures
from plugin.web.reading.blind import hides_slide, require_sight
from plugin.web.reading.layout import PlacedSlide, in_reading_order, next_to_grade, other_levels
from plugin.web.wording import grade_words

routes = Blueprint("slide", __name__, url_prefix="/slides/<int:number>")
routes.get("/<int:revision>/tiles/<int:depth>/<int:column>/<int:row>.jpg")(pictures.tile)
routes.get("/thumbnail.jpg")(pictures.thumbnail)
routes.get("/results/<int:result_id>/<name>.png")(pictures.heat_map)
routes.get("/results/<int:result_id>/focus-<int:rank>.jpg")(pictures.close_up)
routes.get("/results/<int:result_id>/<name>")(pictures.download)

_CHANGED = "The slide's findings have changed meanwhile, and nothing was saved. Look at them again."


@routes.get("")
def page(number: int) -> str:
    """Show a slide with its findings and forms."""
    return _page(slide_or_404(number))


@routes.post("/agree")
def agree(number: int) -> ResponseReturnValue:
    """Store the reported grade as the user's own, unless it has changed since their page was shown."""
    slide = slide_or_404(number)
    if not (reported := reported_grade(slide)):
        abort(409, "The slide has no grade to agree with. Give your own.")
    if request.form.get("seen") != grade_words(reported):
        abort(409, _CHANGED)
    earlier = latest_reviews(slide).get(g.user.name)
    is_new = not earlier or (earlier.isup, earlier.gleason_score) != reported  # if not, it keeps its length
    if is_new and node().store.changes.review(slide, g.user.name, ReviewRow(**reported._asdict())):
        note(f"agreed with the grade {grade_words(reported)} of", slide)
    return _onward(slide, f"You agreed with {slide.name}: {grade_words(reported)}.")


@routes.post("/grade")
def grade(number: int) -> ResponseReturnValue:
    """Store or withdraw the user's own grade of a slide. A blind reader's first is marked as blind."""
    slide = slide_or_404(number)
    is_first = g.user.name not in latest_reviews(slide)
    try:
        review = forms.typed_review(slide)
        if not review and is_first and request.form.get("length_mm", "").strip():
            raise CorrectionError("grade", "Choose the grade that goes with this length.")
        is_on_record = g.user.is_blind or (not is_first and latest_reviews(slide)[g.user.name].is_blind)
        if not review and not is_first and is_on_record:
            raise CorrectionError("grade", "A blind reader's grade stays on record. You can save another.")
    except CorrectionError as error:
        return _page(slide, "grade", {error.field: str(error)}), 400
    if review:
        review.is_blind = hides_slide(slide)
    if not node().store.changes.review(slide, g.user.name, review):
        return _onward(slide, "That is your grade already." if review else "No grade was chosen.")
    if not review:
        note("withdrew the grade of", slide)
        return _onward(slide, "Your grade is withdrawn.")
    note(
        f"gave the grade {review.gleason_score or grade_words(review)}{' blind' * review.is_blind} to", slide
    )
    return _onward(slide, f"Your grade is saved. {slide.name}: {grade_words(review)}.")


@routes.post("/corrections")
def correct(number: int) -> ResponseReturnValue:
    """Store a correction, exclusion or move of a slide, or show the form again with what is wrong."""
    slide = slide_or_404(number)
    try:
        correction = forms.typed_correction()
        if correction.touches_findings:
            require_sight(slide)
        if slide.current and request.form.get("result", slide.current.id, int) != slide.current.id:
            raise CorrectionError("reason", _CHANGED)  # a new analysis may number the cores otherwise
        node().store.changes.correct(slide, correction)
    except CorrectionError as error:
        field = "new_grade" if error.field == "grade" else error.field
        return _page(slide, forms.correction_form(), {field: str(error)}), 400
    note(f"corrected to “{correction}”", slide)
    if correction.specimen and not correction.changes_numbers:
        return _onward(slide, f"{slide.name} is moved to specimen {correction.specimen}.")
    others = ", ".join(level.row.name for level in other_levels(_case_slides(slide), slide.id))
    remark = (
        f" The report still counts the block's other levels: {others}."
        if others and not correction.features
        else ""
    )
    return _onward(slide, f"The report is corrected for {slide.name}.{'' if hides_slide(slide) else remark}")


@routes.post("/corrections/<int:correction_id>/withdraw")
def withdraw(number: int, correction_id: int) -> ResponseReturnValue:
    """Withdraw a correction. A blind reader must grade the slide before withdrawing someone else's."""
    slide = slide_or_404(number)
    row = next((row for row in slide.corrections if row.id == correction_id), None) or abort(404)
    if row.correction.user != g.user.name:
        require_sight(slide)
    if not node().store.changes.withdraw_correction(slide, row.id):
        return _onward(slide, "That correction was withdrawn already.")
    note(f"withdrew the correction “{row.correction}” of", slide)
    return _onward(slide, "The correction is withdrawn.")


def _page(slide: SlideRow, refused_form: str | None = None, errors: dict[str, str] | None = None) -> str:
    """Render a slide's page. `refused_form` names the form to show again, with `errors` by field."""
    slides = _case_slides(slide)
    numbers = [placed.row.id for placed in slides]
    at = numbers.index(slide.id) if slide.id in numbers else abort(404)  # a label has no page
    note_look("saw", slide)
    view, no_view = None, None
    try:
        view = pictures.view_of(slide)
    except OSError as error:  # its text would name a path on the node
        no_view = f"its files cannot be read ({error.strerror or 'damaged'})"
    except pictures.UNSHOWABLE as error:
        no_view = str(error)
    row = None if hides_slide(slide) else slide.current
    return render_template(
        "slide.html",
        slide=slide,
        placed=slides[at],
        row=row,
        result=row.result if row else None,
        case=case_or_404(slide.case_id),
        numbers=numbers,
        at=at,
        other_levels=other_levels(slides, slide.id),
        specimens=dict.fromkeys(placed.place.specimen for placed in slides if placed.place.specimen),
        view=view,
        no_view=no_view,
        files=pictures.files_of(row) if row else {},
        history=slide_state(slide),
        core_titles=_core_titles(row.result) if row else [],
        refused_form=refused_form,
        errors=errors or {},
        **forms.TEMPLATE_NAMES,
    )


def _core_titles(findings: Findings) -> list[tuple[str, str]]:
    """Return each core's number and title, as the choices of a list."""
    return [(str(number), findings.title_of(number)) for number in range(1, len(findings.cores) + 1)]


def _case_slides(slide: SlideRow) -> list[PlacedSlide]:
    """Return all slides of this slide's case, in reading order."""
    return in_reading_order(whole_or_404(case_or_404(slide.case_id)))


def _onward(slide: SlideRow, message: str) -> ResponseReturnValue:
    """Show a message, and go back to the slide or, if the form says so, on to the next to grade.

    After a case's last slide comes its report.
    """
    flash(message)
    if "go_on" not in request.form:
        return redirect(url_for(".page", number=slide.id))
    if following := next_to_grade(_case_slides(slide), slide.id):
        return redirect(url_for(".page", number=following))
    return redirect(url_for("worklist.case", number=slide.case_id))
