"""These are the API's routes, for callers that know `api_token`."""

import hmac
import re
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from flask import Blueprint, Response, abort, request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException

from models.base.errors import GleasonError
from models.case.identity.identifiers import identifier_key, meant
from plugin.config.containers import read_order
from plugin.store.case.whole_case import WholeCase
from plugin.store.schema import CaseRow, State
from plugin.web.api import documents
from plugin.web.api.description import openapi
from plugin.web.audit_trail import note
from plugin.web.bodies import limit_body
from plugin.web.parts import node

routes = Blueprint("api", __name__, url_prefix="/api/v1")

_USER = "(API)"  # in the audit trail; no account can have this name
_LARGEST_BODY_BYTES = 2**20
_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_Query = TypeVar("_Query", bound=BaseModel)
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
    accession = _ordered_accession(accession)
    try:
        slides = documents.Order.model_validate_json(request.get_data().decode("utf-8-sig")).slides
        rows = [slide.model_dump(exclude_none=True) | {"accession": accession} for slide in slides]
        lines = read_order(rows, node().settings.containers.pattern)
    except ValidationError as error:
        abort(400, _causes(error))
    except (GleasonError, UnicodeDecodeError) as error:
        abort(400, str(error))
    node().store.orders.replace(lines)
    note("ordered", f"the slides of accession {accession}", _USER)
    return _json(documents.AcceptedOrder(slides=list(lines)))


@routes.delete("/orders/<path:accession>", merge_slashes=False)
def cancel_order(accession: str) -> Response:
    """Drop this accession's order."""
    node().store.orders.cancel(accession := _ordered_accession(accession))
    note("cancelled", f"the order of accession {accession}", _USER)
    return _json(documents.AcceptedOrder(slides=[]))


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


def _ordered_accession(typed: str) -> str:
    """Return the decoded accession of an order, or answer 400 if it is empty or a placeholder."""
    if not identifier_key(meant(accession := _decoded(typed))):
        abort(400, "The address must end in the case's accession.")
    return accession


def _query(kind: type[_Query], arguments: dict[str, str]) -> _Query:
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
