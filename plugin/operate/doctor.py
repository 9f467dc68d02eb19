"""Runs `doctor`, which tries what the node will need and says what to do where something fails.

Each check returns what it found, or raises an error that says what to do.
"""

import os
import shutil
import socket
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from conformance.phantom import as_pyramid, draw_core
from models.analysis import Model, assess_scan
from models.base.errors import GleasonError
from models.bundle import STARTER_BUNDLE, Bundle
from models.model import load_model
from models.networks.cuda import are_cards_hidden
from models.networks.runtime import processor_cores, unused_card
from plugin.cluster.connection import outside_cluster
from plugin.config.settings import Destination, Settings
from plugin.operate.certificates import Validity, certificate_files
from plugin.peers.connect import archive_for, destination_named, peer_for
from plugin.peers.peer import PeerError
from plugin.peers.search import studies_between
from plugin.store.folder.consistency import disagreement, require_recent_sqlite
from plugin.store.folder.data_folder import DataFolder


def examine(settings: Settings) -> Iterator[tuple[str, bool, str]]:
    """Run each check, and yield its subject, whether it passed, and what it found."""
    checks: dict[str, Callable[[], str]] = {
        "disk": partial(_disk, settings),
        "SQLite": _sqlite,
        "job store": partial(_job_store, settings),
        "DICOM port": partial(_port, settings, str(settings.host), "dicom_port"),
        "web port": partial(_port, settings, str(settings.web_host), "web_port"),
        **{
            setting.removeprefix("tls."): partial(_certificate, setting, path)
            for setting, path in certificate_files(settings)
        },
        **{
            f"destination {name}": partial(_destination, destination, settings)
            for name, destination in settings.destinations.items()
        },
        **({"watch": partial(_watch, settings)} if settings.watch else {}),
        **({"containers": partial(_containers, settings)} if settings.containers.table else {}),
        **({"diagnoses": partial(_diagnoses, settings)} if settings.second_read.table else {}),
        "model": partial(_model, settings),
        "device": partial(_device, settings),
        **({"scheduler": partial(_scheduler, settings)} if settings.scheduler else {}),
    }
    if not settings.destinations:
        yield "destinations", False, "there are none, so results would only wait; set pacs"
    for subject, check in checks.items():
        try:
            yield subject, True, check()
        except (GleasonError, OSError) as error:
            yield subject, False, str(error)


def _disk(settings: Settings) -> str:
    """Check that the data folder, or the folder that it will be made in, can be written and has room."""
    folder = next(filter(os.path.exists, (settings.data.absolute(), *settings.data.absolute().parents)))
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise GleasonError(
            f"{folder} cannot be written ({error.strerror}); give it to the node's user"
        ) from error
    if (free_gb := shutil.disk_usage(folder).free / 1e9) < settings.min_free_gb:
        raise GleasonError(f"{free_gb:.1f} GB free is under min_free_gb; make room, or lower keep_days")
    return f"{free_gb:.0f} GB free in {folder}"


def _sqlite() -> str:
    """Check that SQLite is recent enough."""
    require_recent_sqlite()
    return sqlite3.sqlite_version


def _job_store(settings: Settings) -> str:
    """Check that the job store is sound, and consistent with its files."""
    if cause := disagreement(folder := DataFolder(settings.data)):
        raise GleasonError(f"{cause}; stop the node, and run gleason-node recover")
    return (
        "it is sound, and agrees with its files" if folder.job_store.exists() else "the first start makes it"
    )


def _port(settings: Settings, host: str, setting: str) -> str:
    """Check that the port of this setting is free, unless this node is running."""
    port = getattr(settings, setting)
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        if DataFolder(settings.data).is_claimed:
            return f"{host}:{port} is taken, and this node is running"
        raise GleasonError(
            f"cannot listen on {host}:{port} ({os.strerror(error.errno or 0)}); change {setting}"
        ) from error
    return f"{host}:{port} is free"


def _certificate(setting: str, path: Path) -> str:
    """Check that the certificates of a setting are valid, and will be for 14 days."""
    validity = Validity.read(setting, path)
    if validity.problem:
        raise GleasonError(validity.problem)
    return f"valid until {validity.ends:%Y-%m-%d}"


def _destination(destination: Destination, settings: Settings) -> str:
    """Check that a destination answers."""
    try:
        peer_for(destination, settings).ping()
    except PeerError as error:
        raise GleasonError(f"{destination.address} {error}") from error
    return f"{destination.address} answers; check-pacs shows which objects it takes"


def _watch(settings: Settings) -> str:
    """Check that the watched archive lists its studies of the last week."""
    assert settings.watch
    source, today = destination_named(settings.watch.source, settings), datetime.now().astimezone().date()
    try:
        with closing(archive_for(source, settings)) as archive:
            studies, problems = studies_between(archive, today - timedelta(days=7), today)
        if problems:
            raise PeerError(problems[0])
    except PeerError as error:
        raise GleasonError(f"{source.address} {error}") from error
    return (
        f"{source.address} lists {len(studies)} studies of the last week; pull shows whether it gives slides"
    )


def _containers(settings: Settings) -> str:
    """Check that the LIS's table can be read."""
    settings.containers.labelling()
    return f"{settings.containers.table} can be read"


def _diagnoses(settings: Settings) -> str:
    """Check that the table of diagnoses can be read, and count the rows that cannot."""
    assert settings.second_read.table
    sign_outs, faults = settings.second_read.read_table(settings.second_read.table)
    return f"{settings.second_read.table} can be read; cases: {len(sign_outs)}, faulty rows: {len(faults)}"


def _model(settings: Settings) -> str:
    """Check that the model loads, and assesses a drawn core."""
    model = _loaded(settings)
    assess_scan(as_pyramid(draw_core([4])), model)
    identity = model.manifest.identity
    return f"{identity.name} {identity.id}, calibration {identity.calibration}; it analysed a drawing"


def _device(settings: Settings) -> str:
    """Check that no GPU is left unused, and name the device."""
    device = _loaded(settings).device
    if warning := unused_card(device):
        raise GleasonError(warning)
    hidden = "; CUDA_VISIBLE_DEVICES hides any GPU" if are_cards_hidden() else ""
    return f"{device}; {processor_cores()} processor cores{hidden}"


def _loaded(settings: Settings) -> Model:
    """Return the model that the settings name, loaded on its device."""
    bundle = Bundle.open(settings.model or STARTER_BUNDLE)
    return load_model(bundle.folder, bundle.manifest.identity.id, settings.precision)


def _scheduler(settings: Settings) -> str:
    """Check that the scheduler answers, and has workers."""
    with outside_cluster(settings) as (client, _):
        if not (count := len(client.nthreads())):
            raise GleasonError("it answers, but has no workers; start gleason-node worker")
    return f"{settings.scheduler} has {count} workers"
