"""Runs `scheduler` and `worker`, the processes of a cluster on several machines."""

import asyncio
import logging
import os
import signal
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from distributed import Scheduler

from models.base.errors import GleasonError
from models.model import OWN_MODEL_VARIABLE
from models.networks.runtime import visible_cards
from plugin.cluster.connection import ClockWatch, WorkerSetUp, dask_configured, security_of, write_cluster_key
from plugin.cluster.nanny import WatchfulNanny
from plugin.cluster.worker_count import workers_here
from plugin.config.settings import Settings

_logger = logging.getLogger(__name__)

_REJOIN_WAIT_S, _LOOK_INTERVAL_S = 2, 0.5


def run_scheduler(settings: Settings) -> None:
    """Run the scheduler until a signal stops it. Its first start makes the cluster's key."""
    _require_scheduler(settings)
    assert settings.cluster_key
    if not settings.cluster_key.exists():
        write_cluster_key(settings.cluster_key)
        _logger.info("Made %s. Give it to the node and the workers, and to no one else", settings.cluster_key)
    _until_stopped(partial(_schedule, settings))


def run_workers(settings: Settings, model: Path | None) -> None:
    """Run as many workers as the settings name, or else as suit this machine, until a signal stops them.

    `model` is a local copy of the node's bundle.
    """
    _require_scheduler(settings)
    os.umask(0o077)
    security_of(settings.cluster_key)
    own_model = {OWN_MODEL_VARIABLE: str(model)} if model else {}
    cards = [{"CUDA_VISIBLE_DEVICES": card} for card in visible_cards()] or [{}]
    count = settings.workers or workers_here()
    _until_stopped(*(partial(_work, settings, own_model | card) for card in islice(cycle(cards), count)))


def _require_scheduler(settings: Settings) -> None:
    """Raise GleasonError unless the settings name a scheduler."""
    if not settings.scheduler:
        raise GleasonError("set scheduler and cluster_key in the settings, and give the file as --config")


async def _schedule(settings: Settings) -> None:
    """Run Dask's scheduler on the address in the settings, with TLS and without HTTP."""
    assert settings.scheduler
    async with Scheduler(
        host=settings.scheduler.host,
        port=settings.scheduler.port,
        protocol="tls",
        security=security_of(settings.cluster_key),
        dashboard=False,
        dashboard_address="127.0.0.1:0",
    ) as scheduler:
        scheduler.http_server.stop()
        _logger.info("Scheduling at %s", scheduler.address)
        await scheduler.finished()


async def _work(settings: Settings, environment: dict[str, str]) -> None:
    """Keep one worker joined to the scheduler.

    A Dask worker ends with its scheduler, so a new one joins the next.
    """
    while True:
        _logger.info("Looking for the scheduler at %s", settings.scheduler)
        try:
            async with WatchfulNanny(
                str(settings.scheduler),
                stall_seconds=settings.stall_seconds,
                nthreads=1,
                memory_limit=0,
                security=security_of(settings.cluster_key),
                env=environment,
                plugins=[WorkerSetUp()],
                dashboard_address="127.0.0.1:0",
                silence_logs=logging.ERROR,
            ) as nanny:
                _logger.info("Joined as %s", nanny.worker_address)
                await nanny.finished()
        except (OSError, RuntimeError) as error:
            _logger.warning("Could not join; check scheduler and cluster_key (%s)", error.__cause__ or error)
        await asyncio.sleep(_REJOIN_WAIT_S)


def _until_stopped(*parts: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Run these side by side until SIGINT or SIGTERM, and start them anew when the clock is set back."""

    async def run() -> None:
        """Keep all the parts running until a signal comes or they end."""
        loop, is_stopped = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, is_stopped.set)
        while not is_stopped.is_set():
            clock, everything = ClockWatch(), asyncio.gather(*(part() for part in parts))
            while not is_stopped.is_set() and not clock.was_set_back():
                if (await asyncio.wait([everything], timeout=_LOOK_INTERVAL_S))[0]:
                    is_stopped.set()
            everything.cancel()
            with suppress(asyncio.CancelledError):
                await everything

    with dask_configured():
        asyncio.run(run())
