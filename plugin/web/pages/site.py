"""How the model does at this site: agreement with its pathologists, turnaround and drift."""

from collections import Counter
from statistics import median
from typing import TYPE_CHECKING

from flask import Blueprint, Response, abort, render_template, request

from models.quality.drift import LEAST_CASES
from plugin.web.audit_trail import note
from plugin.web.parts import node

if TYPE_CHECKING:
    from training.data.predictions import Predictions

routes = Blueprint("site", __name__, url_prefix="/site")


@routes.get("")
def page() -> str:
    from training.data.predictions import column  # SciPy's statistics would weigh on a node that only listens
    from training.data.statistics import estimate, kappa

    site, manifest = node().store.site, node().dispatcher.model.bundle.manifest
    model_id = request.args.get("model", manifest.identity.id)
    predictions, drift = _predictions(model_id), node().health.drift()
    judged = predictions.judged
    pairs = Counter((one.isup, one.predicted_isup) for one in judged)
    columns = (column(judged, name) for name in ("patient", "isup", "predicted_isup"))
    made_s, delivered_s = map(sorted, site.turnarounds_s())
    return render_template(
        "site.html",
        manifest=manifest,
        model_id=model_id,
        models=site.graded_models(),
        predictions=predictions,
        pairs=pairs,
        calls=Counter((one.isup > 0, one.predicted_isup > 0) for one in judged),
        kappa=estimate(lambda one, other: kappa(one, other, 1), *columns),
        turnarounds={"To the result": made_s, "To its first delivery": delivered_s},
        drift=drift,
        least_cases=LEAST_CASES,
        median=median,
    )


@routes.get("/grades.csv")
def export() -> Response:
    from training.data.predictions import predictions_csv

    model_id = request.args.get("model", node().dispatcher.model.bundle.manifest.identity.id)
    if model_id not in node().store.site.graded_models():
        abort(
            404, "No slide that this model analysed has a pathologist's grade. Enter one on a slide's page."
        )
    note("exported the grades for model", model_id)
    headers = {"Content-Disposition": "attachment; filename=grades.csv"}
    return Response(
        predictions_csv(_predictions(model_id)).encode("utf-8-sig"), mimetype="text/csv", headers=headers
    )


def _predictions(model_id: str) -> "Predictions":
    from training.data.predictions import Declined, Prediction, Predictions, prediction_of

    rows = [
        prediction_of(one.slide, one.patient, one.review.isup, one.review.cancer_length_mm, one.result)
        for one in node().store.site.graded(model_id)
    ]
    judged, declined = (
        [one for one in rows if isinstance(one, Prediction)],
        [one for one in rows if isinstance(one, Declined)],
    )
    return Predictions(judged, declined, model_id)
