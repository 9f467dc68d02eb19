"""These routes are what an administrator does to the node, and the Audit page."""

from flask import Blueprint, abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from models.base.errors import GleasonError
from plugin.config.settings import Destination
from plugin.store.audit import AuditRow, AuditSearch, is_about_a_case
from plugin.web.audit_trail import note, note_look, note_refusal
from plugin.web.parts import node
from plugin.web.wording import midnight, page_number

routes = Blueprint("administration", __name__)
routes.after_app_request(note_refusal)

_LINES_PER_PAGE = 100


@routes.post("/node/test")
def test_destination() -> ResponseReturnValue:
    """Show whether the chosen destination answers. If it does, what waits for it goes now."""
    name, destination = _chosen_destination()
    contact = node().health.ping(name)
    if contact.is_reachable:
        node().store.outbox.send_now(name)
    flash(f"{destination.address} {contact.words}.", "message" if contact.is_reachable else "problem")
    note("tested the destination", name)
    return redirect(url_for("status.page"))


@routes.post("/node/send")
def send_now() -> ResponseReturnValue:
    """Have all that waits for the chosen destination tried at once, also what is parked."""
    name, destination = _chosen_destination()
    if not (contact := node().health.ping(name)).is_reachable:
        flash(f"Nothing can be sent: {destination.address} {contact.words}.", "problem")
        note("could not send to the destination", name)
    elif node().store.outbox.send_now(name, with_parked=True):
        flash(f"What waited for {name} is being sent.")
        note("asked to send all that waits for the destination", name)
    else:
        flash(f"Nothing is ready to be sent to {name}.")
    return redirect(url_for("status.page"))


def _chosen_destination() -> tuple[str, Destination]:
    """Return the name and settings of the destination that the form names, or answer 404."""
    name = request.form["destination"]
    return name, node().settings.destinations.get(name) or abort(
        404, "The settings have no such destination."
    )


@routes.post("/node/model")
def switch_model() -> ResponseReturnValue:
    """Make the chosen bundle the active model, or show why it cannot be."""
    model, choice = node().dispatcher.model, request.form["choice"]
    action = "kept the model" if choice == model.choice else "switched to the model"
    try:
        model.switch(choice)
    except GleasonError as error:
        note("was refused the model", choice[:200])
        flash(f"The model stays as it was: {error}", "problem")
    else:
        title = model.bundle.manifest.identity.title
        note(action, f"{title} ({model.choice})")
        flash(f"From now on, slides are assessed by {title}. Earlier results stay.")
    return redirect(url_for("status.page"))


@routes.get("/audit")
def audit() -> tuple[str, int]:
    """Show one page of the audit trail's lines that match the search."""
    page, lines, problem = page_number(), [], None
    try:
        search = _audit_search()
    except GleasonError as error:
        problem = str(error)
    else:
        note_look("saw the audit trail")
        lines = list(node().store.audit.newest(search, _LINES_PER_PAGE + 1, (page - 1) * _LINES_PER_PAGE))
    return render_template(
        "audit.html",
        lines=[(line, _action_shown(line)) for line in lines[:_LINES_PER_PAGE]],
        users=node().store.audit.users(),
        problem=problem,
        page=page,
        has_more=len(lines) > _LINES_PER_PAGE,
    ), 400 if problem else 200


def _audit_search() -> AuditSearch:
    """Return the search that the request asks for, or raise GleasonError if its dates are faulty."""
    words, patient, accession, user = (
        request.args.get(name, "")[:200] for name in ("q", "patient", "accession", "user")
    )
    since, before = _asked_day("since", days_later=0), _asked_day("until", days_later=1)
    if since is not None and before is not None and since >= before:
        raise GleasonError("The first day is after the last.")
    return AuditSearch(words, patient, accession, user, since, before, in_actions=not g.user.is_blind)


def _asked_day(argument: str, days_later: int) -> float | None:
    """Return the midnight so many days after the date in this argument, or None if it is empty."""
    if not (typed := request.args.get(argument, "").strip()):
        return None
    try:
        return midnight(typed, days_later)
    except (ValueError, OverflowError) as error:
        raise GleasonError(f"“{typed[:40]}” is no date. Write it as 2026-03-31.") from error


def _action_shown(line: AuditRow) -> str:
    """Return a line's action, or "worked on" where it could give a finding away to a blind reader."""
    is_hidden = g.user.is_blind and line.user != g.user.name and is_about_a_case(line)
    return "worked on" if is_hidden else line.action
