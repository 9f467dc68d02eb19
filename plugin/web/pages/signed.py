"""The Site page sets the model against the signed diagnoses here, and exports them for `calibrate`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from flask import Blueprint, Response, abort, current_app, g, request, send_file

from dicom_io.tables.grades import parse_grade_group
from dicom_io.tables.workbooks import XLSX_MIMETYPE, xlsx_file
from models.base.errors import DataError
from models.bundle import ModelIdentity
from models.case.identity.identifiers import meant
from models.grading.findings import Findings
from plugin.store.schema import CaseRow
from plugin.store.second_read.tables import Outcome, SignedPairRow
from plugin.web.audit_trail import note
from plugin.web.parts import node
from plugin.web.wording import local_time
from training.data.predictions import (
    Declined,
    Prediction,
    Predictions,
    Unit,
    prediction_of,
    predictions_csv,
    predictions_table,
)

if TYPE_CHECKING:  # SciPy's statistics add 60 MB to a listener, so they are imported where they are used
    from training.evaluate.practice import Accuracy, Share

routes = Blueprint("signed", __name__, url_prefix="/site")

_Pair = tuple[SignedPairRow, CaseRow]
_MOST_MONTHS = 24


class _Group(NamedTuple):
    """These are the figures of one month, of one scanner, or of all."""

    name: str
    diagnoses: int
    not_assessed: int
    figures: "Accuracy"
    outcomes: Counter[str]  # of its discrepancies
    amended: "Share | None"  # of those that are closed


@routes.get("/signed.csv")
def export() -> Response:
    """Answer with the signed diagnoses and the findings, as the CSV table that `calibrate` reads."""
    headers = {"Content-Disposition": "attachment; filename=signed.csv"}
    return Response(predictions_csv(_exported()).encode("utf-8-sig"), mimetype="text/csv", headers=headers)


@routes.get("/signed.xlsx")
def export_workbook() -> Response:
    """Answer with the same table as `export`, as a workbook."""
    file = xlsx_file("Signed", *predictions_table(_exported()))
    return send_file(file, XLSX_MIMETYPE, as_attachment=True, download_name="signed.xlsx")


@routes.app_template_global()
def signed_figures(model_id: str) -> list[list[_Group]]:
    """Return a model's figures in three lists: for all, by month, and by scanner. Without pairs, none."""
    store = node().store.discrepancies
    if not (pairs := [(pair, case) for pair, case in store.pairs(model_id, g.user.is_blind)]):
        return []
    model, outcomes = store.models()[model_id], store.outcomes()
    months, scanners = defaultdict(list), defaultdict(list)
    for pair, case in pairs:
        months[local_time(case.received_at, "%Y-%m")].append((pair, case))
        scanners[pair.scanner or "Scanner not known"].append((pair, case))
    # A bootstrap takes a while, and past months seldom change.
    known, current = current_app.extensions.get("signed_figures", {}), {}

    def group(name: str, members: Sequence[_Pair]) -> _Group:
        """Return the figures of some pairs, working them out only if the pairs have changed."""
        found = [
            (_patient(case), outcome)
            for case in {case for _, case in members}
            for outcome in outcomes.get(case.id, ())
        ]
        key = hash((name, model_id, *((one.signed, one.findings) for one, _ in members), *sorted(found)))
        current[key] = figures = known.get(key) or _figures(name, members, found, model)
        return figures

    lists = [("All", pairs)], sorted(months.items(), reverse=True)[:_MOST_MONTHS], sorted(scanners.items())
    groups = [[group(*named) for named in some] for some in lists]
    current_app.extensions["signed_figures"] = current
    return groups


def _figures(
    name: str, pairs: Sequence[_Pair], outcomes: Sequence[tuple[str, str]], model: ModelIdentity
) -> _Group:
    """Work out the figures of some pairs, and of their discrepancies' outcomes by patient."""
    from training.evaluate.practice import accuracy, share_of  # noqa: PLC0415

    rows = [_prediction(*pair, model) for pair in pairs]
    judged = [row for row in rows if isinstance(row, Prediction) and not row.is_set_apart]
    closed = [
        (patient, outcome == Outcome.AMENDED) for patient, outcome in outcomes if outcome in list(Outcome)
    ]
    return _Group(
        name,
        len(rows),
        sum(isinstance(row, Declined) for row in rows),
        accuracy(judged),
        Counter(sorted(outcome for _, outcome in outcomes if outcome != Outcome.AMENDED)),
        share_of([patient for patient, _ in closed], [is_amended for _, is_amended in closed]),
    )


def _exported() -> Predictions:
    """Return the rows to export for the model that the request asks for, by default the active one."""
    store = node().store.discrepancies
    model_id = request.args.get("model", node().dispatcher.model.bundle.manifest.identity.id)
    if not (pairs := store.pairs(model_id, g.user.is_blind)):
        abort(404, "No tissue that this model assessed has a signed diagnosis.")
    model = store.models()[model_id]
    unit = Unit.SPECIMEN if any(pair.specimen for pair, _ in pairs) else Unit.CASE
    try:
        predictions = Predictions.of([_prediction(*pair, model) for pair in pairs], None, unit)
    except DataError as error:
        abort(404, f"There is nothing to export yet: {error}")
    note("exported the signed diagnoses for model", model_id)
    return predictions.made_by(model)


def _prediction(pair: SignedPairRow, case: CaseRow, model: ModelIdentity) -> Prediction | Declined:
    """Return a pair as a row of the table that `evaluate` and `calibrate` read."""
    name = " ".join(filter(None, (case.accession, pair.specimen, f"(case {case.id})")))
    grade, findings = parse_grade_group(pair.signed), Findings.model_validate_json(pair.findings)
    row = prediction_of(name, _patient(case), grade, None, findings, model.cancer_threshold)
    return replace(row, scanner=pair.scanner, source=local_time(case.received_at, "signed, %Y-%m"))


def _patient(case: CaseRow) -> str:
    """Return what stands for a case's patient in the figures."""
    return meant(case.patient_id) or f"case {case.id}"
