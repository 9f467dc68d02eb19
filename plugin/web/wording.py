"""The templates share these words for values, and the node's state."""

import re
import time
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from urllib.parse import urlencode

from flask import Flask, g, request, url_for

from models.case.features import not_looked_for
from models.case.report import person_name
from models.grading.findings import RESEARCH_USE_ONLY, CoreFindings, Findings
from models.grading.wording import extent_words, grade_doubt, group_words, score_words, share_words
from plugin.store.case.grades import Grade, held_reviews, latest_reviews, readers_disagree, status_of
from plugin.store.case.status import worst_grade
from plugin.store.exchange.backfill import KEPT_BACK
from plugin.store.schema import DeliveryRow, ReviewRow
from plugin.web.parts import node
from plugin.web.reading.blind import awaits_grade, hides_case, hides_slide, reading_of

_LAST_PAGE = 10**9


def register(app: Flask) -> None:
    """Give the application's templates their filters, helpers and shared values."""
    for function in (local_time, duration, sentence, counted, delivery_state, grade_words):
        app.add_template_filter(function)
    app.add_template_filter(person_name, "person")
    words = extent_words, grade_doubt, group_words, not_looked_for, score_words, share_words
    gate = hides_slide, hides_case, awaits_grade, reading_of
    for helper in (
        page_url,
        worklist_url,
        latest_reviews,
        readers_disagree,
        held_reviews,
        status_of,
        worst_grade,
        *words,
        *gate,
    ):
        app.add_template_global(helper)
    app.jinja_env.globals.update(RESEARCH_USE_ONLY=RESEARCH_USE_ONLY)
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


def worklist_url() -> str:
    """Return the URL of the worklist with this login's last controls or, on the worklist, without."""
    controls = g.visit.worklist if g.get("user") and request.endpoint != "worklist.cases" else {}
    return url_for("worklist.cases", **controls)


def grade_words(grade: Grade | ReviewRow | Findings | CoreFindings) -> str:
    """Return a grade in words, such as "3+4, grade group 2", "benign", "suspicious" or "not assessed"."""
    if not grade.isup:
        return (grade.status if isinstance(grade, Findings) else status_of(grade.isup)).replace("_", " ")
    return ", ".join(filter(None, (str(grade.gleason_score or ""), f"grade group {grade.isup}")))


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
