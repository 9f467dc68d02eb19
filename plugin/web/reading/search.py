"""The worklist's controls become a search here."""

from collections.abc import Mapping

from flask import abort, g, request

from plugin.store.case.worklist import BLIND_FILTERS, FILTERS, LIKELY_BENIGN, Reading, Search
from plugin.web.parts import node
from plugin.web.wording import midnight

PERIODS = {"": "Any time", "1": "Last 24 hours", "7": "Last 7 days", "30": "Last 30 days"}
READINGS = {"": "Read or not"} | {
    reading.value: reading.replace("_", " ").capitalize() for reading in Reading
}
_CONTROLS = "q", "show", "reading", "reader", "days", "from", "until", "order", "page"
_LONGEST_TEXT = 200


def filters() -> dict[str, str]:
    """Return the titles of the filters that this user is offered, by their names."""
    titles = {"": "All cases"} | {name: title for name, (title, _) in FILTERS.items()}
    if g.user.is_blind:
        return {name: titles[name] for name in ("", *BLIND_FILTERS)}
    is_calibrated = node().dispatcher.model.bundle.manifest.calibration
    return titles | ({LIKELY_BENIGN: "Likely benign"} if is_calibrated else {})


def search_of(asked: Mapping[str, str]) -> Search:
    """Return the search that these controls ask for, or refuse a filter that the user is not offered."""
    show, reading, days = asked.get("show", ""), asked.get("reading", ""), asked.get("days", "").lstrip("0")
    if show not in filters():
        if g.user.is_blind and show in (*FILTERS, LIKELY_BENIGN):
            abort(403, "You are reading blind, and this filter would tell what the model found.")
        if show == LIKELY_BENIGN:
            abort(409, "Likely benign needs a model that is calibrated to this site. The Site page says how.")
    if show not in filters() or days not in PERIODS or reading not in READINGS:
        abort(400, "There is no such filter. Choose one on the worklist.")
    return Search(
        words=asked.get("q", "")[:_LONGEST_TEXT],
        show=show,
        benign_under=node().dispatcher.model.bundle.manifest.identity.id if show == LIKELY_BENIGN else None,
        days=int(days or 0),
        newest_first=asked.get("order") == "newest",
        reading=Reading(reading) if reading else None,
        reader=asked.get("reader", ""),
        received_from=_asked_day(asked.get("from"), days_later=0),
        received_before=_asked_day(asked.get("until"), days_later=1),
        blind_reader=g.user.name if g.user.is_blind else None,
    )


def controls(*others: str) -> dict[str, str]:
    """Return the worklist's controls that this request sets, and any of these other arguments."""
    given = {name: request.args.get(name, "") for name in (*others, *_CONTROLS)}
    return {name: value[:_LONGEST_TEXT] for name, value in given.items() if value}


def described() -> str:
    """Describe this request's search in words, for the audit trail."""
    return ", ".join(f"{name}: {value}" for name, value in controls("accession").items())


def _asked_day(day: str | None, days_later: int) -> float | None:
    """Return the midnight so many days after a typed date, or None without one. A faulty one gets 400."""
    if not day:
        return None
    try:
        return midnight(day, days_later)
    except (ValueError, OverflowError):
        abort(400, "Give a date as year, month and day, such as 2026-03-31.")
