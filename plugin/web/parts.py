"""What the web routes reach of the running node."""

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
    parts: Parts = current_app.extensions["node"]
    return parts


def slide_or_404(number: int) -> SlideRow:
    return node().store.jobs.slide(min(number, _LARGEST_NUMBER)) or abort(404)


def case_or_404(number: int) -> CaseRow:
    return node().store.worklist.case(min(number, _LARGEST_NUMBER)) or abort(404)


def emptied_case(number: int) -> CaseRow | None:
    """Return the case with this number if its slides are deleted and its last summary is held up."""
    return node().store.worklist.emptied_case(min(number, _LARGEST_NUMBER))


def whole_or_404(case: CaseRow) -> WholeCase:
    return node().store.cases.whole(case.id) or abort(404)
