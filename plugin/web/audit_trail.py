"""The routes write the audit trail through these functions, and every refusal is written here."""

import logging
import math
import time
from http import HTTPStatus

from flask import Response, current_app, g, request
from sqlalchemy.exc import OperationalError

from plugin.store.audit import Subject, subject_name
from plugin.store.schema import CaseRow, SlideRow
from plugin.web.parts import node

_logger = logging.getLogger(__name__)

_SAME_LOOK_S = 600
_LONGEST_PATH = 200
_LARGEST_NUMBER = 2**62  # that SQLite takes
_CALLERS = {"api": "(API)", "stow": "(STOW-RS)"}  # by blueprint; no account can have these names


def note(action: str, subject: Subject = "", user: str | None = None) -> None:
    """Record an action of the logged-in user, or of `user`."""
    g.is_audited = True
    if request.method != "HEAD":  # which shows and exports nothing
        _write(g.user.name if user is None else user, action, subject)


def _write(user: str, action: str, subject: Subject) -> None:
    """Add a line to the audit trail, or to the log if the store cannot be written."""
    try:
        node().store.audit.add(user, request.remote_addr or "", action, subject)
    except OperationalError:  # a full disk must not lock out the administrator who comes to mend it
        number = f" {subject.__tablename__} {subject.id}" if isinstance(subject, SlideRow | CaseRow) else ""
        _logger.error("The audit trail cannot be written: %s %s%s", user, action, number)


def note_look(action: str, subject: Subject = "") -> None:
    """Record that the user has seen something. A look takes many requests, so it counts once in 10 min."""
    if request.method != "HEAD" and _is_first_in_a_while(g.visit.noted_at, (action, subject_name(subject))):
        _write(g.user.name, action, subject)


def note_refusal(response: Response) -> Response:
    """Record that a request was refused, unless its route has said what happened, and pass the answer on.

    A caller without a login counts once in 10 min for each address and route, or it could fill the disk.
    """
    if not _is_refusal(response) or "is_audited" in g or node().health.guard.loss():
        return response
    status = HTTPStatus(response.status_code)
    what = f"{request.method} {request.path[:_LONGEST_PATH]} ({status.phrase.lower()})"
    if "user" in g:
        subject = _asked_for()
        note(f"was refused {what} on" if subject else "was refused", subject or what)
    else:
        noted_at = current_app.extensions.setdefault("refused_callers", {})
        if _is_first_in_a_while(noted_at, (request.remote_addr or "", f"{request.endpoint} {status}")):
            note("was refused", what, _CALLERS.get(request.blueprint or "", "(no user)"))
    return response


def _is_refusal(response: Response) -> bool:
    """Tell whether an answer denies what someone asked for. A wrong address or search is no refusal."""
    status = response.status_code
    if request.blueprint in (None, "monitoring") or "X-Refresh" in request.headers:
        return False
    if request.blueprint == "stow" and status == 401:  # many senders give their password only when asked
        return "Authorization" in request.headers
    if request.method == "GET":
        return status in (401, 403, 409, 503)
    return 400 <= status < 500 or status == 503


def _asked_for() -> SlideRow | CaseRow | None:
    """Return the slide or case that the request's path names, if the node has it."""
    number = min((request.view_args or {}).get("number", 0), _LARGEST_NUMBER)
    if request.path.startswith("/slides/"):
        return node().store.jobs.slide(number)
    return node().store.worklist.case(number) if request.path.startswith("/cases/") else None


def _is_first_in_a_while(noted_at: dict[tuple[str, str], float], key: tuple[str, str]) -> bool:
    """Tell whether this key was not noted in the last ten minutes, and if so note the time."""
    if is_first := time.monotonic() - noted_at.get(key, -math.inf) > _SAME_LOOK_S:
        noted_at[key] = time.monotonic()
    return is_first
