"""The Node page shows the node's own state: its problems, queue, workers, destinations and model."""

from flask import Blueprint, render_template

from plugin.web.parts import node

routes = Blueprint("status", __name__)

_MOST_PARKED_SHOWN = 20


@routes.get("/node")
def page() -> str:
    """Render the Node page."""
    parts = node()
    return render_template(
        "node.html",
        counts=parts.store.jobs.counts(),
        free_gb=parts.folder.free_bytes / 1e9,
        workers=list(parts.dispatcher.pool.workers.values()),
        stalled=[worker.address for worker in parts.dispatcher.pool.stalled()],
        backlogs={backlog.destination: backlog for backlog in parts.store.outbox.backlogs()},
        parked=parts.store.outbox.parked(_MOST_PARKED_SHOWN),
        model=parts.dispatcher.model,
        bundles=parts.folder.bundles,
    )
