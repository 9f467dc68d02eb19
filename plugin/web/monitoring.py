"""Shows the node's health to load balancers and Prometheus, which need no login, and on a page that fails."""

import logging

from flask import Blueprint, Response, abort, current_app, g, request
from flask.typing import ResponseReturnValue
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import ServiceUnavailable

from plugin.config.process import kind_of
from plugin.operate.health import Verdict, verdict_of
from plugin.operate.metrics import Metrics
from plugin.web.parts import node
from plugin.web.wording import sentence

_logger = logging.getLogger(__name__)

routes = Blueprint("monitoring", __name__)


@routes.get("/healthz")
def health() -> tuple[dict[str, str], int]:
    """Answer with the node's verdict and its causes, the worst first."""
    problems = [problem for problem in node().health.diagnose() if problem.verdict != Verdict.OK]
    verdict, cause = verdict_of(problems), ". ".join(problem.text for problem in problems)
    return {"status": verdict, **({"cause": cause} if cause else {})}, (
        503 if verdict == Verdict.UNAVAILABLE else 200
    )


@routes.get("/metrics")
def metrics() -> Response:
    """Answer with the node's metrics in Prometheus's text format."""
    registry = CollectorRegistry()
    registry.register(Metrics(node().health))
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)


@routes.before_app_request
def require_data_folder() -> None:
    """Answer every other request with the cause while the data folder or its job store is lost.

    A change would go to a deleted file, and even reading could make an empty store in its place.
    """
    is_exempt = request.blueprint == routes.name or request.endpoint == "static"
    if not is_exempt and not request.routing_exception and (loss := node().health.guard.loss()):
        abort(503, sentence(loss))


@routes.app_errorhandler(OSError)
@routes.app_errorhandler(OperationalError)
def explain_machine_fault(error: Exception) -> ResponseReturnValue:
    """Answer a request that the disk or the job store has failed with the cause."""
    _logger.error("A request failed", exc_info=error)
    g.pop("user", None)  # so that the error's own page asks the store nothing
    cause = (
        node().health.why_not_accepting or f"the node's machine has failed this request ({kind_of(error)})"
    )
    return current_app.handle_http_exception(ServiceUnavailable(sentence(cause)))
