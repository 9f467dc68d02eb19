"""The templates share these words for values, and the node's state."""

import re
import time
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from urllib.parse import urlencode

from flask import Flask, g, request, url_for

from models.case.report import person_name
from models.grading.findings import NOT_LOOKED_FOR, RESEARCH_USE_ONLY, CoreFindings, Findings
from models.grading.wording import doubts
from plugin.store.case.grades import Grade, latest_reviews, readers_disagree
from plugin.store.exchange.backfill import KEPT_BACK
from plugin.store.schema import DeliveryRow, ReviewRow
from plugin.web.parts import node
from plugin.web.reading.blind import hides_case, hides_slide, reading_of

_LAST_PAGE = 10**9


def register(app: Flask) -> None:
    """Give the application's templates their filters, helpers and shared values."""
    for function in (local_time, duration, sentence, counted, delivery_state, doubts, grade_words):
        app.add_template_filter(function)
    app.add_template_filter(person_name, "person")
    for helper in (page_url, latest_reviews, readers_disagree, hides_slide, hides_case, reading_of):
        app.add_template_global(helper)
    app.jinja_env.globals.update(RESEARCH_USE_ONLY=RESEARCH_USE_ONLY, NOT_LOOKED_FOR=NOT_LOOKED_FOR)
    app.context_processor(_state)


def page_number() -> int:
    """Return the number of the page that the request asks for, counted from 1."""
    return min(max(request.args.get("page", 1, type=int), 1), _LAST_PAGE)


def page_url(endpoint: str, page: int | None = None) -> str:
    """Return the URL of a route with this request's search, at another page."""
    query = urlencode(
        {name: value for name, value in {**request.args.to_dict(), "page": page}.items() if value}
    )
    return f"{url_for(endpoint)}?{query}".removesuffix("?")


def grade_words(grade: Grade | ReviewRow | Findings | CoreFindings) -> str:
    """Return a grade in words, such as "3+4, ISUP 2", "benign" or "not assessed"."""
    if not grade.isup:
        return "not assessed" if grade.isup is None else "benign"
    return f"{grade.gleason_score}, ISUP {grade.isup}" if grade.gleason_score else f"ISUP {grade.isup}"


def local_time(seconds: float, form: str = "%Y-%m-%d %H:%M") -> str:
    """Format seconds since 1970 in the node's time zone."""
    return time.strftime(form, time.localtime(seconds))


def midnight(day: str, days_later: int) -> float:
    """Return the start of the day so many days after an ISO date, by the node's clock."""
    return datetime.combine(date.fromisoformat(day) + timedelta(days_later), datetime.min.time()).timestamp()


def duration(seconds: float) -> str:
    """Format a duration in seconds, minutes or hours, whichever reads best."""
    return (
        f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )


def sentence(text: object) -> str:
    """Return a message with a full stop, and with a capital if it begins with an ordinary word."""
    return re.sub(r"^[a-z]+(?=[ :])", lambda word: word[0].capitalize(), str(text)).rstrip(".") + "."


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 slide" or "1,200 slides"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def delivery_state(deliveries: Sequence[DeliveryRow]) -> str:
    """Say in a few words how far a result's objects are delivered."""
    delivered = sum(delivery.delivered_at is not None for delivery in deliveries)
    if delivered < len(deliveries):
        return f"{delivered} of {len(deliveries)} sent"
    if deliveries and all(delivery.destination.startswith(KEPT_BACK) for delivery in deliveries):
        return "kept on the node"
    return "delivered" if deliveries else "nothing to send"


def _state() -> dict[str, object]:
    """Return what every page of a logged-in user shows: the node's problems, progress and settings."""
    if "user" not in g:
        return {}
    return {
        "problems": node().health.problems(),
        "progress": node().dispatcher.progress(),
        "settings": node().settings,
    }
