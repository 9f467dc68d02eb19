"""The Node page shows the node's own state: its problems, queue, workers, destinations and model."""

import time

from flask import Blueprint, g, render_template

from plugin.web.audit_trail import note_look
from plugin.web.parts import node

routes = Blueprint("status", __name__)

_MOST_PARKED_SHOWN, _MOST_WAITING_SHOWN = 20, 50


@routes.get("/node")
def page() -> str:
    """Render the Node page."""
    parts = node()
    waiting, held = (
        rows(_MOST_WAITING_SHOWN) for rows in (parts.store.outbox.waiting, parts.store.outbox.held)
    )
    if (waiting or held) and not g.user.is_blind:
        note_look("saw the list of what waits to be sent")  # which names patients
    return render_template(
        "node.html",
        counts=parts.store.jobs.counts(),
        free_gb=parts.folder.free_bytes / 1e9,
        workers=list(parts.dispatcher.pool.workers.values()),
        stalled=[worker.address for worker in parts.dispatcher.pool.stalled()],
        backlogs={backlog.destination: backlog for backlog in parts.store.outbox.backlogs()},
        parked=parts.store.outbox.parked(_MOST_PARKED_SHOWN),
        waiting=waiting,
        held=held,
        most_waiting=_MOST_WAITING_SHOWN,
        notes=parts.store.rejections.waiting(),
        contacts=dict(parts.health.contacts),
        now=time.time(),
        model=parts.dispatcher.model,
        bundles=parts.folder.bundles,
    )
