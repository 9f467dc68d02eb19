"""These are the API's routes, for callers that know `api_token`."""

import hmac
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from flask import Blueprint, Response, abort, current_app, request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException

from models.base.errors import GleasonError
from models.case.identity.identifiers import identifier_key, meant
from models.case.second_read import DiscrepancyKind
from plugin.config.containers import read_order
from plugin.config.second_read import read_sign_out
from plugin.store.audit import Named
from plugin.store.case.whole_case import WholeCase
from plugin.store.schema import CaseRow, State
from plugin.store.second_read.diagnoses import Sender
from plugin.web.api import documents
from plugin.web.api.description import openapi
from plugin.web.audit_trail import note
from plugin.web.bodies import limit_body
from plugin.web.parts import node

routes = Blueprint("api", __name__, url_prefix="/api/v1")

_USER = "(API)"  # in the audit trail; no account can have this name
_LARGEST_BODY_BYTES = 2**20
_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_Document = TypeVar("_Document", bound=BaseModel)
_METHODS = "GET", "POST", "PUT", "PATCH", "DELETE"


@routes.before_request
def require_token() -> None:
    """Refuse a request without the token, unless it asks for the description, or with too large a body."""
    if not (token := node().settings.api_token):
        abort(404, "The API is off until api_token is set.")
    given = (
        request.authorization.token
        if request.authorization and request.authorization.type == "bearer"
        else ""
    )
    is_known = hmac.compare_digest((given or "").encode(), token.get_secret_value().encode())
    if not is_known and request.endpoint != "api.description":
        abort(401, "Send the node's api_token, as Authorization: Bearer TOKEN.")
    limit_body(_LARGEST_BODY_BYTES)


@routes.errorhandler(HTTPException)
def explain(error: HTTPException) -> Response:
    """Answer an error as a JSON problem."""
    response = _json(documents.Problem(error=error.description or error.name), error.code or 500)
    if error.code == 401:
        response.headers["WWW-Authenticate"] = 'Bearer realm="gleason-node"'
    return response


@routes.get("/openapi.json")
def description() -> dict[str, Any]:
    """Answer with the API's OpenAPI document."""
    return openapi(f"{request.script_root}{routes.url_prefix}")


@routes.get("/cases/<path:accession>", merge_slashes=False)
def case(accession: str) -> Response:
    """Answer with the case that has this accession, or with 409 and the choices if several have it."""
    choice = _query(documents.CaseChoice, request.args.to_dict())
    found = [
        (row, whole)
        for row, whole in node().store.feed.with_accession(_decoded(accession))
        if choice.id in (None, row.id) and choice.patient_id in (None, row.patient_id)
    ]
    if not found:
        abort(404, "The node has no such case.")
    if len(found) > 1:
        for row, _ in found:
            note("was asked to choose", row, _USER)
        choices = [documents.CaseChoice(id=row.id, patient_id=row.patient_id) for row, _ in found]
        advice = "Several cases have this accession. Choose one with patient_id or id."
        return _json(documents.Problem(error=advice, cases=choices), 409)
    note("read", found[0][0], _USER)
    return _json(_answer(*found[0]))


@routes.get("/cases", strict_slashes=False)
def changes() -> Response:
    """Answer with the cases that have changed since the time in the query."""
    arguments = request.args.to_dict()
    if "since" in arguments:  # a + that was not escaped arrives as a space
        arguments["since"] = re.sub(r"(:[\d.]+) (\d\d:?\d\d)$", r"\1+\2", arguments["since"])
    query = _query(documents.ChangeQuery, arguments)
    try:
        since = (query.since or _EPOCH).astimezone(UTC)
    except (ValueError, OverflowError):
        abort(400, "since: that time is out of range")
    rows = node().store.feed.changed_after((since - _EPOCH) // _MICROSECOND, query.limit + 1)
    cases = [
        documents.Change(
            id=row.case_id,
            accession=row.accession or None,
            changed_at=_EPOCH + row.changed_at_us * _MICROSECOND,
            is_deleted=row.is_deleted,
        )
        for row in rows[: query.limit]
    ]
    if cases:  # or an LIS that asks every few seconds would bury the trail
        note("listed", f"{len(cases)} of the cases changed since {since:%Y-%m-%d %H:%M:%S} UTC", _USER)
    next_since = cases[-1].changed_at if cases else since
    return _json(documents.Changes(cases=cases, next_since=next_since, has_more=len(rows) > len(cases)))


@routes.put("/orders/<path:accession>", merge_slashes=False)
def order(accession: str) -> Response:
    """Store the order in the body in place of this accession's earlier one, and answer with its lines."""
    accession = _named_accession(accession)
    slides = _body(documents.Order).slides
    rows = [slide.model_dump(exclude_none=True) | {"accession": accession} for slide in slides]
    try:
        lines = read_order(rows, node().settings.containers.pattern)
    except GleasonError as error:
        abort(400, str(error))
    node().store.orders.replace(lines)
    note("ordered", Named(f"the slides of accession {accession}", accession), _USER)
    return _json(documents.AcceptedOrder(slides=list(lines)))


@routes.delete("/orders/<path:accession>", merge_slashes=False)
def cancel_order(accession: str) -> Response:
    """Drop this accession's order."""
    if node().store.orders.cancel(accession := _named_accession(accession)):
        note("cancelled", Named(f"the order of accession {accession}", accession), _USER)
    return _json(documents.AcceptedOrder(slides=[]))


@routes.put("/diagnoses/<path:accession>", merge_slashes=False)
def diagnosis(accession: str) -> Response:
    """Store the diagnosis in the body in place of the earlier one, and answer with what was understood."""
    accession, sent = _named_accession(accession), _body(documents.Diagnosis)
    rows = [specimen.model_dump(exclude_none=True) | {"case": accession} for specimen in sent.specimens]
    try:
        sign_out = read_sign_out(rows, sent.patient_id)
    except GleasonError as error:
        abort(400, str(error))
    is_matched = node().store.diagnoses.put(sign_out, Sender(_USER, request.remote_addr or ""))
    specimens = [
        documents.DiagnosedSpecimen(specimen=one.name, diagnosis=str(one.grade) if one.grade else None)
        for one in sign_out.specimens
    ]
    return _json(documents.AcceptedDiagnosis(specimens=specimens, is_matched=is_matched))


@routes.delete("/diagnoses/<path:accession>", merge_slashes=False)
def withdraw_diagnosis(accession: str) -> Response:
    """Drop this accession's diagnosis."""
    node().store.diagnoses.withdraw(_named_accession(accession), Sender(_USER, request.remote_addr or ""))
    return _json(documents.AcceptedDiagnosis(specimens=[], is_matched=False))


@routes.get("/discrepancies", strict_slashes=False)
def discrepancies() -> Response:
    """Answer with the open discrepancies, the most suspicious first."""
    found = [
        documents.OpenDiscrepancy(
            accession=case.accession,
            specimen=row.specimen,
            kind=DiscrepancyKind(row.kind),
            case_id=case.id,
            patient_id=case.patient_id,
            signed=row.signed,
            status=row.cores[0].status,
            isup=row.cores[0].isup,
        )
        for row, case in node().store.discrepancies.open()
    ]
    _note_listing("open discrepancies", found)
    return _json(documents.Discrepancies(count=len(found), discrepancies=found))


@routes.get("/lab-tasks", strict_slashes=False)
def lab_tasks() -> Response:
    """Answer with the list for the lab."""
    tasks = list(map(documents.LabTask.of, node().store.lab_list.entries()))
    _note_listing("tasks for the lab", tasks)
    return _json(documents.LabTasks(tasks=tasks))


@routes.delete("/lab-tasks/<task_id>")
def dismiss_lab_task(task_id: str) -> Response:
    """Take an entry off the list for the lab, and answer with it."""
    lab_list = node().store.lab_list
    if not (entry := next((entry for entry in lab_list.entries() if entry.id == task_id), None)):
        abort(404, "The list has no such task.")
    lab_list.dismiss(entry)
    note(f"dismissed “{entry.subject}” from the list for the lab, of", entry.audited, _USER)
    return _json(documents.LabTask.of(entry))


@routes.route("/", methods=_METHODS, strict_slashes=False)
@routes.route("/<path:_rest>", methods=_METHODS)
def unknown(_rest: str = "") -> Response:
    """Answer 404 in JSON for every other address, where the pages would answer in HTML."""
    abort(404, f"The API has no {request.method} here. See {routes.url_prefix}/openapi.json.")


def _answer(row: CaseRow, whole: WholeCase) -> documents.CaseAnswer:
    """Return a case as the API gives it. It names no patient if its slides name different ones."""
    report = whole.report
    patient_id, patient_name = (None, None) if report.case.has_conflict else report.patient
    slides = [
        documents.SlideAnswer(
            number=slide.id,
            name=slide.name,
            patient_id=slide.patient_id,
            state=State(slide.state),
            result=slide.current.result if slide.current else None,
        )
        for slide in whole.slides
    ]
    return documents.CaseAnswer(
        **dict(report.case),
        study_uid=whole.slides[0].study_uid,
        id=row.id,
        patient_id=patient_id,
        patient_name=patient_name,
        report_text=report.as_text(),
        slide_results=slides,
    )


def _decoded(accession: str) -> str:
    """Return an accession from the path with its escaped slashes, which Cheroot leaves, decoded."""
    return re.sub("%2F", "/", accession, flags=re.IGNORECASE).strip()


def _named_accession(typed: str) -> str:
    """Return the decoded accession in the path, or answer 400 if it is empty or a placeholder."""
    if not identifier_key(meant(accession := _decoded(typed))):
        abort(400, "The address must end in the case's accession.")
    return accession


def _note_listing(what: str, listed: Sequence[BaseModel]) -> None:
    """Audit a list if it differs from the last one given out, or an LIS that polls would bury the trail."""
    last = current_app.extensions.setdefault("api_listings", {})
    if listed and last.get(what) != listed:
        note("listed", f"the {what} ({len(listed)})", _USER)
    last[what] = listed


def _body(kind: type[_Document]) -> _Document:
    """Read the request's body as this kind of document, or answer 400 with the causes."""
    try:
        return kind.model_validate_json(request.get_data().decode("utf-8-sig"))
    except ValidationError as error:
        abort(400, _causes(error))
    except UnicodeDecodeError as error:
        abort(400, str(error))


def _query(kind: type[_Document], arguments: dict[str, str]) -> _Document:
    """Read the query's arguments as this kind of document, or answer 400 with the causes."""
    try:
        return kind.model_validate(arguments)
    except ValidationError as error:
        abort(400, _causes(error))


def _causes(error: ValidationError) -> str:
    """Return each field at fault, and why, on one line."""
    return "; ".join(
        f"{'.'.join(map(str, cause['loc'])) or 'body'}: {cause['msg']}" for cause in error.errors()
    )


def _json(document: BaseModel, status: int = 200) -> Response:
    """Return a response that holds a document as JSON."""
    text = document.model_dump_json(exclude_none=isinstance(document, documents.Problem))
    return Response(text + "\n", status, mimetype="application/json")
