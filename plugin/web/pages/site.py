"""How the model does at this site: agreement with its pathologists, turnaround and drift."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

from flask import Blueprint, Response, abort, g, render_template, request, send_file

from dicom_io.tables.workbooks import XLSX_MIMETYPE, xlsx_file
from models.quality.drift import LEAST_CASES
from plugin.store.site_grades import Graded
from plugin.web.audit_trail import note
from plugin.web.parts import node
from training.data.predictions import (
    Declined,
    Prediction,
    Predictions,
    column,
    prediction_of,
    predictions_csv,
    predictions_table,
)

# These are imported where they are used: they add 60 MB to a listener.

if TYPE_CHECKING:
    from training.data.statistics import Estimate

routes = Blueprint("site", __name__, url_prefix="/site")

_SOURCES = {True: "graded blind", False: "graded in sight of the model"}


class _Agreement(NamedTuple):
    judged: int
    declined: int
    pairs: Counter[tuple[int, int]]  # the pathologist's grade group, and the model's
    calls: Counter[tuple[bool, bool]]  # whether each says cancer
    kappa: "Estimate | None"


@routes.get("")
def page() -> str:
    parts, model_id = node(), _model_id()
    manifest, graded = parts.dispatcher.model.bundle.manifest, _graded(model_id)
    models = {manifest.identity.id: manifest.identity} | parts.store.site_grades.models()
    apart = {is_blind: [row for row in graded if row.review.is_blind == is_blind] for is_blind in _SOURCES}
    made_s, delivered_s = map(sorted, parts.store.site.turnarounds_s())
    return render_template(
        "site.html",
        manifest=manifest,
        model_id=model_id,
        titles={identity.id: identity.title for identity in models.values()},
        agreements={is_blind: _agreement(rows, model_id) for is_blind, rows in apart.items() if rows},
        turnarounds={"To the result": made_s, "To its first delivery": delivered_s},
        drift=parts.health.drift(),
        least_cases=LEAST_CASES,
        median=median,
    )


@routes.get("/grades.csv")
def export() -> Response:
    headers = {"Content-Disposition": "attachment; filename=grades.csv"}
    return Response(predictions_csv(_exported()).encode("utf-8-sig"), mimetype="text/csv", headers=headers)


@routes.get("/grades.xlsx")
def export_workbook() -> Response:
    file = xlsx_file("Grades", *predictions_table(_exported()))
    return send_file(file, XLSX_MIMETYPE, as_attachment=True, download_name="grades.xlsx")


def _model_id() -> str:
    return request.args.get("model", node().dispatcher.model.bundle.manifest.identity.id)


def _graded(model_id: str) -> list[Graded]:
    return node().store.site_grades.beside(model_id, g.user.name if g.user.is_blind else None)


def _exported() -> Predictions:
    """Each glass once, with its blind grade if it has one."""
    model_id, is_blind_only = _model_id(), request.args.get("grades") == "blind"
    graded = _graded(model_id)
    blind = {row.glass for row in graded if row.review.is_blind}
    graded = [row for row in graded if row.review.is_blind or not (is_blind_only or row.glass in blind)]
    if not graded:
        abort(404, "No slide that this model analysed has such a grade. Enter one on a slide's page.")
    note("exported the grades for model", model_id)
    return _predictions(graded, model_id)


def _predictions(graded: Sequence[Graded], model_id: str) -> Predictions:
    rows = [
        replace(
            prediction_of(row.slide, row.patient, row.review.isup, row.review.cancer_length_mm, row.result),
            source=_SOURCES[row.review.is_blind],
        )
        for row in graded
    ]
    judged = [row for row in rows if isinstance(row, Prediction)]
    return Predictions(judged, [row for row in rows if isinstance(row, Declined)], model_id)


def _agreement(graded: Sequence[Graded], model_id: str) -> _Agreement:
    # Only for a page with grades: SciPy's statistics add 60 MB to the listener.
    from training.data.statistics import estimate, kappa  # noqa: PLC0415

    predictions = _predictions(graded, model_id)
    judged = predictions.judged
    columns = (column(judged, name) for name in ("patient", "isup", "predicted_isup"))
    return _Agreement(
        len(judged),
        len(predictions.declined),
        Counter((slide.isup, slide.predicted_isup) for slide in judged),
        Counter((slide.isup > 0, slide.predicted_isup > 0) for slide in judged),
        estimate(lambda given, found: kappa(given, found, 1), *columns),
    )
