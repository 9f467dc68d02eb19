"""The routes write the audit trail through these functions."""

import logging
import math
import time

from flask import g, request
from sqlalchemy.exc import OperationalError

from plugin.store.audit import subject_name
from plugin.store.schema import CaseRow, SlideRow
from plugin.web.parts import node

_logger = logging.getLogger(__name__)

_SAME_LOOK_S = 600


def note(action: str, subject: SlideRow | CaseRow | str = "", user: str | None = None) -> None:
    """Record an action of the logged-in user, or of `user`. If the store cannot be written, it is logged."""
    user = g.user.name if user is None else user
    try:
        node().store.audit.add(user, request.remote_addr or "", action, subject)
    except OperationalError:  # a full disk must not lock out the administrator who comes to mend it
        number = "" if isinstance(subject, str) else f" {subject.__tablename__} {subject.id}"
        _logger.error("The audit trail cannot be written: %s %s%s", user, action, number)


def note_look(action: str, subject: SlideRow | CaseRow | str = "") -> None:
    """Record that the user has seen something. A look takes many requests, so it counts once in 10 min."""
    key = action, subject_name(subject)
    if time.monotonic() - g.visit.noted_at.get(key, -math.inf) > _SAME_LOOK_S:
        g.visit.noted_at[key] = time.monotonic()
        note(action, subject)
