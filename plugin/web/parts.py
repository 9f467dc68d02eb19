"""What the web routes reach of the running node."""

from dataclasses import dataclass

from flask import current_app

from plugin.data_folder import DataFolder
from plugin.dispatcher import Dispatcher
from plugin.health import Health
from plugin.intake import Intake
from plugin.settings import Settings
from plugin.store.store import JobStore
from plugin.transfers import Transfers


@dataclass(frozen=True)
class Parts:
    settings: Settings
    folder: DataFolder
    store: JobStore
    health: Health
    intake: Intake
    transfers: Transfers
    dispatcher: Dispatcher


def node() -> Parts:
    parts: Parts = current_app.extensions["node"]
    return parts
