"""What the templates share: words for values, and the node's state."""

import re
import time
from collections.abc import Sequence
from typing import Any

from flask import Flask, g, request, url_for

from models.grading.findings import NOT_LOOKED_FOR, RESEARCH_USE_ONLY, grade_doubt
from plugin.store.schema import DeliveryRow
from plugin.web.parts import node

_LAST_PAGE = 10**9


def register(app: Flask) -> None:
    for function in (local_time, duration, person, sentence, counted, delivery_state, grade_doubt):
        app.add_template_filter(function)
    app.add_template_global(page_url)
    app.jinja_env.globals.update(RESEARCH_USE_ONLY=RESEARCH_USE_ONLY, NOT_LOOKED_FOR=NOT_LOOKED_FOR)
    app.context_processor(_state)


def page_number() -> int:
    return min(max(request.args.get("page", 1, type=int), 1), _LAST_PAGE)


def page_url(endpoint: str, page: int | None = None) -> str:
    """With this request's search."""
    kept: dict[str, Any] = {name: request.args.get(name) or None for name in ("q", "show", "days", "order")}
    return url_for(endpoint, **kept, page=page)


def local_time(seconds: float, form: str = "%Y-%m-%d %H:%M") -> str:
    return time.strftime(form, time.localtime(seconds))


def duration(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )


def person(name: str) -> str:
    family, _, rest = next(filter(None, name.split("=")), "").partition("^")
    return ", ".join(filter(None, (family, " ".join(rest.replace("^", " ").split()))))


def sentence(text: object) -> str:
    return re.sub(r"^[a-z]+(?=[ :])", lambda word: word[0].capitalize(), str(text)).rstrip(".") + "."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def delivery_state(deliveries: Sequence[DeliveryRow]) -> str:
    delivered = sum(one.delivered_at is not None for one in deliveries)
    if delivered < len(deliveries):
        return f"{delivered} of {len(deliveries)} sent"
    return "delivered" if deliveries else "nothing to send"


def _state() -> dict[str, object]:
    if "user" not in g:
        return {}
    return {
        "problems": node().health.problems(),
        "progress": node().dispatcher.progress(),
        "settings": node().settings,
    }
