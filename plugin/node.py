"""`serve`: starts the node's parts, and stops them in the reverse order."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from models.bundle import Bundle
from plugin.cluster import Workers
from plugin.data_folder import claim_data_folder
from plugin.delivery import Courier
from plugin.dispatcher import Dispatcher
from plugin.receiver import Receiver
from plugin.settings import Settings
from plugin.store.jobs import JobStore
from plugin.transfers import Transfers
from plugin.web.app import create_app
from plugin.web.server import serve_on_loopback

_logger = logging.getLogger(__name__)

_STEP_S = 0.2
_PAUSE_AFTER_FAULT_S = 5


def run_node(settings: Settings, bundle: Bundle) -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with ExitStack() as parts:
        folder = parts.enter_context(claim_data_folder(settings.data))
        store = parts.enter_context(closing(JobStore(folder.job_store)))
        store.resume(settings.quiet_seconds)
        transfers = Transfers(folder.incoming, settings.quiet_seconds)
        parts.enter_context(Receiver(settings, folder, store, transfers).listen())

        dispatcher = Dispatcher(settings, folder, store, transfers, bundle, parts.enter_context(Workers()))
        parts.callback(dispatcher.stop)
        parts.enter_context(_repeating(dispatcher.step))
        if settings.pacs:
            parts.enter_context(_repeating(Courier(settings.ae_title, settings.pacs, folder, store).step))
        else:
            _logger.warning("No PACS is set. Results wait in the data folder until one is.")

        app = create_app(settings, store, bundle.manifest.identity)
        parts.enter_context(serve_on_loopback(app, settings.web_port))
        _logger.info("Taking slides as %s at %s:%d", settings.ae_title, settings.host, settings.dicom_port)
        _logger.info("The page is at http://127.0.0.1:%d/", settings.web_port)
        stop.wait()
        _logger.info("Stopping")


@contextmanager
def _repeating(step: Callable[[], None]) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(_STEP_S):
            try:
                step()
            except Exception:  # the job store keeps the state, so the step can be taken again
                _logger.exception("A step failed and will be taken again")
                stop.wait(_PAUSE_AFTER_FAULT_S)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
