"""The list for the lab says what to do before the pathologist sits down."""

import csv
import io

from flask import Blueprint, Response, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dicom_io.tables.cells import as_cell
from models.case.lab_work import TaskKind
from plugin.store.second_read.lab_list import LabEntry
from plugin.web.api.documents import LabTask
from plugin.web.audit_trail import note, note_look
from plugin.web.parts import node

routes = Blueprint("lab", __name__)

_MOST_SHOWN = 200  # of each kind
_HEADINGS = {
    TaskKind.RESCAN: "Scan again",
    TaskKind.MISSING_SLIDE: "Ordered, and never came",
    TaskKind.STAIN_OR_LEVELS: "Consider an immunostain or deeper levels",
}


@routes.get("/lab")
def page() -> str:
    """Show the list, kind by kind."""
    if entries := _entries():
        note_look("saw the list for the lab")
    by_kind = {heading: [one for one in entries if one.kind == kind] for kind, heading in _HEADINGS.items()}
    return render_template("second_read/lab.html", by_kind=by_kind, most_shown=_MOST_SHOWN)


@routes.get("/lab.csv")
def export() -> Response:
    """Answer with the list as CSV, in the columns that the API gives."""
    rows = [LabTask.of(entry).model_dump(mode="json").values() for entry in _entries()]
    csv.writer(text := io.StringIO()).writerows([LabTask.model_fields, *(map(as_cell, row) for row in rows)])
    note("exported the list for the lab")
    headers = {"Content-Disposition": "attachment; filename=lab.csv"}
    return Response(text.getvalue().encode("utf-8-sig"), mimetype="text/csv", headers=headers)


@routes.post("/lab/dismiss")
def dismiss() -> ResponseReturnValue:
    """Take an entry off the list."""
    if entry := next((entry for entry in _entries() if entry.id == request.form.get("entry")), None):
        node().store.lab_list.dismiss(entry)
        note(f"dismissed “{entry.subject}” from the list for the lab, of", entry.audited)
        flash(f"Dismissed: {entry.accession}, {entry.subject}.")
    return redirect(url_for(".page"))


def _entries() -> list[LabEntry]:
    """Return the entries that the user may see. A blind reader gets none that follows from the model."""
    entries = node().store.lab_list.entries()
    return [entry for entry in entries if entry.kind == TaskKind.MISSING_SLIDE or not g.user.is_blind]
