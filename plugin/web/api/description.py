"""The API is described here in OpenAPI 3.1."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from models.base.release import VERSION
from models.grading.findings import RESEARCH_USE_ONLY
from plugin.web.api.documents import (
    AcceptedDiagnosis,
    AcceptedOrder,
    CaseAnswer,
    CaseChoice,
    ChangeQuery,
    Changes,
    Diagnosis,
    Discrepancies,
    LabTask,
    LabTasks,
    Order,
    Problem,
)

_SCHEMAS = "#/components/schemas/{model}"
_STATUSES = (
    "The `status` of a slide, specimen or case is the first that any part of it has of `cancer`, "
    "`suspicious`, `not_assessed` and `benign`. Suspicious means that cancer is neither confirmed nor ruled "
    "out: it comes with foci to look at, and with no grade and no length of cancer. "
    "Only `benign` is negative."
)
_ACCESSION = {
    "name": "accession",
    "in": "path",
    "required": True,
    "description": "Letter case, punctuation and leading zeros do not count. It may hold slashes",
    "schema": {"type": "string"},
}
_PROBLEMS = {
    "400": "The request is faulty, and nothing was changed",
    "401": "The bearer token is missing or wrong",
    "404": "There is no such case or task",
    "409": "Several cases have this accession",
    "413": "The body is larger than 1 MiB, and nothing was changed",
}


def openapi(base_url: str) -> dict[str, Any]:
    """Return the API's OpenAPI document, for a server at this URL."""
    answers = CaseAnswer, Changes, AcceptedOrder, AcceptedDiagnosis, Discrepancies, LabTasks, Problem
    _, schemas = models_json_schema(
        [(Order, "validation"), (Diagnosis, "validation"), *((one, "serialization") for one in answers)],
        ref_template=_SCHEMAS,
    )
    signing = "Tell the node a case's signed diagnosis, in place of any earlier one"
    diagnosis = _operation("putDiagnosis", signing, AcceptedDiagnosis, "400", "413")
    changes = _operation("listChanges", "The cases that have changed since a time", Changes, "400")
    case = _operation("readCase", "A case and its slides", CaseAnswer, "400", "404", "409")
    order = _operation(
        "putOrder",
        "Tell the node a case's slides, in place of any earlier order",
        AcceptedOrder,
        "400",
        "413",
    )
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "gleason-node",
            "version": VERSION,
            "description": f"{_STATUSES}\n\n{RESEARCH_USE_ONLY}",
        },
        "servers": [{"url": base_url}],
        "security": [{"api_token": []}],
        "paths": {
            "/cases": {"get": changes | {"parameters": _query(ChangeQuery)}},
            "/cases/{accession}": {
                "parameters": [_ACCESSION],
                "get": case | {"parameters": _query(CaseChoice)},
            },
            "/orders/{accession}": {
                "parameters": [_ACCESSION],
                "put": order | {"requestBody": {"required": True, **_content(Order)}},
                "delete": _operation("cancelOrder", "Cancel a case's order", AcceptedOrder, "400"),
            },
            "/diagnoses/{accession}": {
                "parameters": [_ACCESSION],
                "put": diagnosis | {"requestBody": {"required": True, **_content(Diagnosis)}},
                "delete": _operation("withdrawDiagnosis", "Withdraw a diagnosis", AcceptedDiagnosis, "400"),
            },
            "/discrepancies": {"get": _operation("listDiscrepancies", "The open ones", Discrepancies)},
            "/lab-tasks": {"get": _operation("listLabTasks", "The list for the lab", LabTasks)},
            "/lab-tasks/{id}": {
                "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}],
                "delete": _operation("dismissLabTask", "Take a task off the list", LabTask, "404"),
            },
        },
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"api_token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(name: str, summary: str, answer: type[BaseModel], *statuses: str) -> dict[str, Any]:
    """Describe one operation, with its answer and the statuses of its possible problems."""
    problems = {
        status: {"description": _PROBLEMS[status], **_content(Problem)} for status in ("401", *statuses)
    }
    responses = {"200": {"description": "Done", **_content(answer)}, **problems}
    return {"operationId": name, "summary": summary, "responses": responses}


def _content(document: type[BaseModel]) -> dict[str, Any]:
    """Describe a JSON body by a reference to this document's schema."""
    return {"content": {"application/json": {"schema": {"$ref": _SCHEMAS.format(model=document.__name__)}}}}


def _query(document: type[BaseModel]) -> list[dict[str, Any]]:
    """Describe each field of a document as a parameter in the query."""
    properties = document.model_json_schema()["properties"]
    return [{"name": name, "in": "query", "schema": schema} for name, schema in properties.items()]
