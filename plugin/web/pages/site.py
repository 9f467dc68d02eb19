"""The Site page shows how the model does here: agreement with the pathologists, turnaround and drift."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

from flask import Blueprint, Response, abort, g, render_template, request, send_file

from dicom_io.tables.workbooks import XLSX_MIMETYPE, xlsx_file
from models.grading.findings import Status
from models.quality.drift import LEAST_CASES
from plugin.store.site_grades import PairCount
from plugin.web.audit_trail import note
from plugin.web.parts import node
from training.data.predictions import (
    Declined,
    Prediction,
    Predictions,
    predictions_csv,
    predictions_table,
)

# These are imported where they are used: they add 60 MB to a listener.

if TYPE_CHECKING:
    from training.data.statistics import Estimate

routes = Blueprint("site", __name__, url_prefix="/site")

_SOURCES = {True: "graded blind", False: "graded in sight of the model"}


class _Agreement(NamedTuple):
    """These figures compare one kind of grades, blind or not, with the model's findings."""

    assessed: int
    declined: int
    pairs: Counter[tuple[int, int | None]]  # the pathologist's grade group, and the model's unless suspicious
    calls: Counter[tuple[bool, bool]]  # whether the pathologist says cancer, and whether the model flags it
    kappa: "Estimate | None"


@routes.get("")
def page() -> str:
    """Show the Site page for the chosen model."""
    parts, model_id = node(), _model_id()
    manifest = parts.dispatcher.model.bundle.manifest
    counts = parts.store.site_grades.counts(model_id, _blind_reader())
    models = {manifest.identity.id: manifest.identity} | parts.store.site_grades.models()
    models |= parts.store.discrepancies.models()
    apart = {is_blind: [row for row in counts if row.is_blind == is_blind] for is_blind in _SOURCES}
    made_s, delivered_s = map(sorted, parts.store.site.turnarounds_s())
    return render_template(
        "site.html",
        manifest=manifest,
        model_id=model_id,
        cases_to_upgrade=parts.store.cases.left_to_upgrade(),
        titles={identity.id: identity.title for identity in models.values()},
        agreements={is_blind: _agreement(rows) for is_blind, rows in apart.items() if rows},
        turnarounds={"To the result": made_s, "To its first delivery": delivered_s},
        drift=parts.health.drift(),
        least_cases=LEAST_CASES,
        median=median,
    )


@routes.get("/grades.csv")
def export() -> Response:
    """Answer with the grades and findings as the CSV table that `evaluate` and `calibrate` read."""
    headers = {"Content-Disposition": "attachment; filename=grades.csv"}
    return Response(predictions_csv(_exported()).encode("utf-8-sig"), mimetype="text/csv", headers=headers)


@routes.get("/grades.xlsx")
def export_workbook() -> Response:
    """Answer with the same table as `export`, as a workbook."""
    file = xlsx_file("Grades", *predictions_table(_exported()))
    return send_file(file, XLSX_MIMETYPE, as_attachment=True, download_name="grades.xlsx")


def _model_id() -> str:
    """Return the ID of the model that the request asks for, by default the active one."""
    return request.args.get("model", node().dispatcher.model.bundle.manifest.identity.id)


def _blind_reader() -> str:
    """Return the user's name if they read blind, and otherwise an empty text."""
    return str(g.user.name) if g.user.is_blind else ""


def _exported() -> Predictions:
    """Return the rows to export: each slide once, with its blind grades if it has any."""
    if node().store.cases.left_to_upgrade():
        abort(503, "Older cases are still being upgraded, so grades would be missing. Try again later.")
    model_id, is_blind_only = _model_id(), request.args.get("grades") == "blind"
    graded = node().store.site_grades.graded_slides(model_id, _blind_reader())
    blind = {row.first_scan_id for row in graded if row.is_blind}
    rows = [
        replace(row.prediction, source=_SOURCES[row.is_blind])
        for row in graded
        if row.is_blind or not (is_blind_only or row.first_scan_id in blind)
    ]
    if not rows:
        abort(404, "No slide that this model analysed has such a grade. Enter one on a slide's page.")
    note("exported the grades for model", model_id)
    judged = [row for row in rows if isinstance(row, Prediction)]
    declined = [row for row in rows if isinstance(row, Declined)]
    return Predictions(judged, declined).made_by(node().store.site_grades.models()[model_id])


def _agreement(counts: Sequence[PairCount]) -> _Agreement:
    """Sum the patients' counts into the figures of one table. Kappa leaves suspicious slides out."""
    # Only for a page with grades: SciPy's statistics add 60 MB to the listener.
    from training.data.statistics import estimate_kappa  # noqa: PLC0415

    graded = [
        (row.patient, row.isup, row.predicted_isup, row.slides)
        for row in counts
        if row.predicted_isup is not None
    ]
    pairs: Counter[tuple[int, int | None]] = Counter()
    calls: Counter[tuple[bool, bool]] = Counter()
    for row in counts:
        if row.status != Status.NOT_ASSESSED:
            pairs[row.isup, row.predicted_isup] += row.slides
            calls[row.isup > 0, Status(row.status).is_flagged] += row.slides
    declined = sum(row.slides for row in counts) - pairs.total()
    return _Agreement(pairs.total(), declined, pairs, calls, estimate_kappa(graded, 1))
