"""For load balancers and Prometheus. They need no login."""

from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from plugin.web.parts import node

routes = Blueprint("monitoring", __name__)


@routes.get("/healthz")
def health() -> tuple[dict[str, str], int]:
    status, cause = node().health.verdict()
    return {"status": status, **({"cause": cause} if cause else {})}, 503 if status == "unavailable" else 200


@routes.get("/metrics")
def metrics() -> Response:
    registry = CollectorRegistry()
    registry.register(node().health)
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
