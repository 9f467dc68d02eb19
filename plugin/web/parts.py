"""The routes reach the running node, and its slides and cases, through these."""

from dataclasses import dataclass, field

from flask import abort, current_app

from plugin.config.settings import Settings
from plugin.operate.health import Health
from plugin.pipeline.dispatcher import Dispatcher
from plugin.receive.intake import Intake
from plugin.receive.transfers import Transfers
from plugin.store.case.whole_case import WholeCase
from plugin.store.folder.data_folder import DataFolder
from plugin.store.schema import CaseRow, SlideRow
from plugin.store.store import JobStore
from plugin.web.sessions import Sessions, Throttle

_LARGEST_NUMBER = 2**62  # that SQLite takes


@dataclass(frozen=True)
class Parts:
    """These are the parts of the running node that the routes may use."""

    settings: Settings
    folder: DataFolder
    store: JobStore
    health: Health
    intake: Intake
    transfers: Transfers
    dispatcher: Dispatcher
    sessions: Sessions = field(default_factory=Sessions)
    throttle: Throttle = field(default_factory=Throttle)


def node() -> Parts:
    """Return the parts of the node that this application serves."""
    parts: Parts = current_app.extensions["node"]
    return parts


def slide_or_404(number: int) -> SlideRow:
    """Return the slide with this number, or answer 404."""
    return node().store.jobs.slide(min(number, _LARGEST_NUMBER)) or abort(404)


def case_or_404(number: int) -> CaseRow:
    """Return the case with this number, or answer 404 if it has no slides or does not exist."""
    return node().store.worklist.case(min(number, _LARGEST_NUMBER)) or abort(404)


def emptied_case(number: int) -> CaseRow | None:
    """Return the case with this number if its slides are deleted and its last summary is held up."""
    return node().store.worklist.emptied_case(min(number, _LARGEST_NUMBER))


def whole_or_404(case: CaseRow) -> WholeCase:
    """Return a case's slides and report as they stand now, or answer 404 if it has just been purged."""
    return node().store.cases.whole(case.id) or abort(404)
