"""Runs `serve`: starts the node's parts, and stops them in the reverse order."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from models.base.errors import BundleError
from plugin.cluster.pool import Pool
from plugin.cluster.worker_check import Requirements
from plugin.config.settings import Settings
from plugin.deliver.rejecter import Rejecter
from plugin.deliver.routing import ImageForwarder
from plugin.deliver.sender import Sender
from plugin.operate.health import Health
from plugin.operate.housekeeping import Housekeeper
from plugin.operate.pace import Activity
from plugin.peers.peer import PortError
from plugin.pipeline.active_model import ActiveModel
from plugin.pipeline.dispatcher import Dispatcher
from plugin.pipeline.summariser import Summariser
from plugin.pipeline.table_feeds import diagnosis_feed, order_feed
from plugin.receive.commitment import Committer
from plugin.receive.intake import Intake, data_set_checksum
from plugin.receive.listener import Receiver
from plugin.receive.transfers import Transfers
from plugin.receive.watch.watcher import Watcher
from plugin.store.folder.consistency import FolderGuard, require_consistency, require_recent_sqlite
from plugin.store.folder.data_folder import claim_data_folder
from plugin.store.store import JobStore
from plugin.web.app import create_app
from plugin.web.parts import Parts
from plugin.web.server import serve_web

_logger = logging.getLogger(__name__)

_STEP_S, _CLOCK_STEP_S = 0.2, 2
_DISPATCH = "dispatch"
_PAUSE_AFTER_FAULT_S = 5
_LAST_STEP_WAIT_S = 5


def run_node(settings: Settings) -> None:
    """Run the node until a signal stops it.

    SIGTERM lets the work in hand finish. SIGINT, or a second signal, does not wait.
    """
    try:
        _run(settings)
    except (PortError, BundleError, OSError) as error:  # such as a share that is not yet mounted
        sys.stderr.write(f"gleason-node: {error}\n")
        sys.exit(os.EX_TEMPFAIL)  # systemd starts it again, unlike after a wrong setting


def _run(settings: Settings) -> None:
    """Start each part, wait for a signal, let the work in hand finish, and stop each part."""
    # Until the store is open and resumed there is nothing to finish, and a large one takes a while.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    os.umask(0o077)
    require_recent_sqlite()
    with ExitStack() as parts:
        folder = parts.enter_context(claim_data_folder(settings.data))
        _logger.info("Checking the data folder %s", folder.root)
        require_consistency(folder)
        store = parts.enter_context(closing(JobStore(folder.job_store, settings)))
        store.jobs.resume(settings.quiet_seconds)
        store.cases.resume()
        signals: list[int] = []
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: signals.append(number))
        orders = order_feed(settings.containers, store.orders)
        orders.step(settled_s=0)
        store.outbox.resume(list(settings.destinations))
        keeper = Housekeeper(folder, store.retention, settings.keep_days * 86400, set)
        keeper.sweep(grace_s=0)
        model = ActiveModel(settings, folder, store.site)
        requirements = Requirements.for_model(folder.root, model.bundle, settings.precision)
        pool = parts.enter_context(closing(Pool(settings, requirements)))
        guard = FolderGuard(folder)
        transfers = Transfers(
            folder.incoming, settings.quiet_seconds, partial(guard.has_room, settings.min_free_gb)
        )
        intake = Intake(settings, folder, store.jobs)
        committer = Committer(settings, folder, store.commitments)
        committer.resume()
        listener = parts.enter_context(
            Receiver(settings, intake, store.outbox, transfers, committer).listen()
        )

        pool.step()
        dispatcher = Dispatcher(
            settings, folder, store.jobs, transfers, model, pool, store.orders, data_set_checksum
        )
        diagnoses = diagnosis_feed(settings.second_read, store.diagnoses)
        health = Health(settings, guard, store, dispatcher, orders, diagnoses, committer)
        keeper.in_use = dispatcher.files_in_use
        parts.callback(dispatcher.stop)
        steps = _steps(health, intake, transfers, keeper)
        activity = Activity(
            folder.job_store,
            lambda: not transfers.are_idle or not pool.is_at_rest,
        )
        for name, step in steps.items():
            parts.enter_context(_repeating(name, step, health, activity))
        mend_waits = partial(store.jobs.shorten_waits, settings)
        parts.enter_context(_repeating("the check of the clock", mend_waits, health, activity, _CLOCK_STEP_S))
        if not settings.destinations:
            _logger.warning("No PACS is set. Results wait in the data folder until one is.")
        if not store.users.all() and not settings.ldap:
            _logger.warning(
                "No one can log in yet. Run: gleason-node user add NAME --role admin --data %s", folder.root
            )

        app = create_app(Parts(settings, folder, store, health, intake, transfers, dispatcher))
        url = parts.enter_context(serve_web(app, settings))
        _logger.info("Taking slides as %s at %s:%d", settings.ae_title, settings.host, settings.dicom_port)
        _logger.info("The page is at %s", url)
        while not signals:
            activity.look()
            time.sleep(_STEP_S)

        _logger.info("Stopping")
        health.is_stopping = dispatcher.is_draining = True
        listener.shutdown()
        deadline = time.monotonic() + settings.drain_seconds
        while signals == [signal.SIGTERM] and time.monotonic() < deadline and not guard.loss():
            if not listener.active_associations and not _has_work_in_hand(health, transfers):
                break
            time.sleep(_STEP_S)


def _steps(
    health: Health, intake: Intake, transfers: Transfers, keeper: Housekeeper
) -> dict[str, Callable[[], None]]:
    """Return the node's recurring work, each step under the name that the log and /healthz give it."""
    settings, folder, store = health.settings, health.guard.folder, health.store
    rejecters = {
        name: Rejecter(name, settings, folder, store.rejections)
        for name, destination in settings.destinations.items()
        if destination.reject_outdated
    }
    store.rejections.resume(list(rejecters))
    steps: dict[str, Callable[[], None]] = {
        f"delivery to {name}": partial(
            _deliver,
            Sender(name, settings, folder, store.outbox, store.backfill, rejecters.get(name)),
            health,
        )
        for name in settings.destinations
    }
    steps |= {
        _DISPATCH: health.dispatcher.step,
        "orders": health.order_feed.step,
        "diagnoses": health.diagnosis_feed.step,
        "summaries": Summariser(settings, folder, store.cases, store.outbox.case_history).step,
        "upgrade": lambda: None if health.is_stopping else store.cases.upgrade_some(),
        "commitment reports": health.committer.step,
        "forwarding images": ImageForwarder(settings, store.inventory).step,
        "retention": keeper.step,
    }
    if settings.watch:
        health.watcher = Watcher(settings, store, intake, transfers, lambda: not health.why_not_accepting)
        steps |= health.watcher.steps
    # Or a backfill's results would wait for a PACS or a diagnosis, and fill the disk.
    if not settings.destinations or settings.silent_destinations:
        steps["keeping back"] = store.backfill.keep_all_back
    return steps


def _has_work_in_hand(health: Health, transfers: Transfers) -> bool:
    """Tell whether anything is being received or analysed, or is due to be summarised or delivered."""
    # In the order of the work, so that none slips from one stage to an earlier one's check.
    return bool(
        not transfers.are_idle
        or health.dispatcher.files_in_use()
        or health.store.cases.next_to_summarise()
        or any(health.store.outbox.due(name, 1) for name in health.settings.destinations)
    )


def _deliver(sender: Sender, health: Health) -> None:
    """Send what is due, and then try the destination, since an LIS may take one connection at a time."""
    sender.step()
    health.ping_if_due(sender.name)


@contextmanager
def _repeating(
    name: str, step: Callable[[], None], health: Health, activity: Activity, interval_s: float = _STEP_S
) -> Iterator[None]:
    """Take a step again and again on a thread of its own, but not while the data folder is lost."""
    stop = threading.Event()

    def repeat() -> None:
        stepped_at = 0.0
        while not stop.wait(interval_s):
            if not (health.is_stopping or activity.is_due(stepped_at)) or health.guard.loss():
                continue
            stepped_at = time.monotonic()
            try:
                step()
                health.failing_steps.pop(name, None)
            except Exception as error:  # the job store keeps the state, so the step can be taken again
                health.note_failure(name, error, is_vital=name == _DISPATCH)
                _logger.exception("A step of %s failed and will be taken again", name)
                stop.wait(_PAUSE_AFTER_FAULT_S)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_LAST_STEP_WAIT_S)  # a silent PACS must not hold up the stop
