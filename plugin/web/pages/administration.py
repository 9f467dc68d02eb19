"""What an administrator does to the node, and the audit trail."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from models.base.errors import GleasonError
from plugin.peers.connect import peer_for
from plugin.web.audit_trail import note, note_look
from plugin.web.parts import node
from plugin.web.wording import page_number

routes = Blueprint("administration", __name__)

_LINES_PER_PAGE = 100


@routes.post("/node/test")
def test_destination() -> ResponseReturnValue:
    settings, name = node().settings, request.form["destination"]
    destination = settings.destinations.get(name) or abort(404, "The settings have no such destination.")
    try:
        peer_for(destination, settings).ping()
        flash(f"{destination.address} answers.")
    except GleasonError as error:
        flash(f"{destination.address} {error}.", "problem")
    note("tested the destination", name)
    return redirect(url_for("status.page"))


@routes.post("/node/model")
def switch_model() -> ResponseReturnValue:
    model = node().dispatcher.model
    try:
        model.switch(request.form["choice"])
    except GleasonError as error:
        flash(f"The model stays as it was: {error}", "problem")
    else:
        identity = model.bundle.manifest.identity
        note("switched to the model", f"{identity.name} {identity.id} ({model.choice})")
        flash(f"From now on, slides are judged by {identity.name} {identity.id}. Earlier results stay.")
    return redirect(url_for("status.page"))


@routes.get("/audit")
def audit() -> str:
    note_look("saw the audit trail")
    page = page_number()
    lines = node().store.audit.newest(
        request.args.get("q", "")[:200], _LINES_PER_PAGE + 1, (page - 1) * _LINES_PER_PAGE
    )
    return render_template(
        "audit.html", lines=lines[:_LINES_PER_PAGE], page=page, has_more=len(lines) > _LINES_PER_PAGE
    )
