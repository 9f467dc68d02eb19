"""These routes are what an administrator does to slides and cases."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import Timeout
from flask import Blueprint, abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from plugin.deliver.routing import addressed
from plugin.store.documents import CaseResult, SlideResult
from plugin.store.schema import ResultRow, SlideRow
from plugin.web.audit_trail import note
from plugin.web.parts import case_or_404, emptied_case, node, slide_or_404
from plugin.web.reading.pictures import close_slides
from plugin.web.wording import counted

routes = Blueprint("actions", __name__)

_LOCK_WAIT_S = 5


@routes.post("/slides/<int:number>/analyse")
def analyse(number: int) -> ResponseReturnValue:
    """Queue a slide for a new analysis, if the node still has its pixels."""
    with files_held():
        if not (slide := slide_or_404(number)).has_pixels:
            abort(409, "Its pixels were deleted after keep_days. Send the slide again, and then ask again.")
        is_queued = node().store.changes.analyse_again(slide)
    if is_queued:
        note("asked for a new analysis of", slide)
    flash("The slide is queued." if is_queued else "The slide is under way already.")
    return redirect(url_for("slide.page", number=number))


@routes.post("/slides/<int:number>/resend")
def resend(number: int) -> ResponseReturnValue:
    """Send a slide's current results to the destinations again."""
    row = (slide := slide_or_404(number)).current or abort(409, "The slide has no result yet. Wait for it.")
    _resend(row, row.result, slide)
    note("resent the results of", slide)
    return redirect(url_for("slide.page", number=number))


@routes.post("/cases/<int:number>/resend")
def resend_summary(number: int) -> ResponseReturnValue:
    """Send a case's current summary to the destinations again."""
    row = (case := emptied_case(number) or case_or_404(number)).current or abort(
        409, "The case's summary is still to come. Wait for it."
    )
    _resend(row, row.summary)
    note("resent the summary of", case)
    return redirect(url_for("worklist.case", number=number) if case.slides else url_for("worklist.cases"))


@routes.post("/cases/<int:number>/urgent")
def urgent(number: int) -> ResponseReturnValue:
    """Mark a case as urgent or as routine."""
    case, is_urgent = case_or_404(number), "is_urgent" in request.form
    if case.is_urgent != is_urgent:
        node().store.changes.mark_urgent(case, is_urgent)
        note("marked as urgent" if is_urgent else "marked as routine", case)
    return redirect(url_for("worklist.case", number=number))


@routes.route("/slides/<int:number>/delete", methods=["GET", "POST"])
def delete(number: int) -> ResponseReturnValue:
    """Ask whether to delete a slide and, on POST, delete it with its files."""
    slide = slide_or_404(number)
    if request.method != "POST":
        return render_template("delete.html", slide=slide)
    with files_held():
        slide = slide_or_404(number)  # a double click has waited here
        for name in node().store.changes.delete_slide(slide, node().folder.notes.add_unfiled):
            node().folder.remove(name)
    close_slides()
    note("deleted", slide)
    flash(f"Slide No. {number} is deleted from this node.")
    return redirect(url_for("worklist.cases"))


def _resend(row: ResultRow, document: SlideResult | CaseResult, slide: SlideRow | None = None) -> None:
    """Queue a result's objects again for today's destinations, and tell the user so."""
    with files_held():
        deliveries = addressed(document, row.folder, node().folder, node().settings, slide)
        if not deliveries:
            abort(409, "Nothing is left to send.")
        node().store.outbox.resend(row.id, deliveries)
    objects = "The results" if g.user.is_blind else counted(len(deliveries), "object")  # cancer makes more
    flash(f"{objects} will be sent again, under the same UIDs.")


@contextmanager
def files_held() -> Iterator[None]:
    """Keep retention and backups away from the files meanwhile, or answer 503 while a backup runs."""
    try:
        with node().folder.deletion_lock.acquire(_LOCK_WAIT_S):
            yield
    except Timeout:
        abort(503, "A backup is running, and nothing was changed. Try again when it has ended.")
