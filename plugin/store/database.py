"""The job store's SQLite file is checked, opened, and brought to this release's schema here."""

import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from models.base.errors import GleasonError

_SIGNS_OF_DAMAGE = sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB


class StoreFault(StrEnum):
    """A fault says why a job store cannot be trusted, in the words that the user gets."""

    MISSING = "there is no job store, jobs.sqlite"
    EMPTY = "the job store, jobs.sqlite, is empty"
    DAMAGED = "the job store, jobs.sqlite, is damaged"
    LOG_LOST = "the job store has lost jobs.sqlite-wal, which held its latest changes"


class Transactions(NamedTuple):
    """These two open a session that commits at its end: one for reading, and one for writing."""

    read: Callable[[], AbstractContextManager[Session]]
    write: Callable[[], AbstractContextManager[Session]]


def open_database(path: Path) -> Engine:
    """Open a job store, making it if there is none, and migrate it to this release's schema."""
    if not path.exists():
        path.touch(mode=0o600)
    # A later connection must not make an empty file in place of one that has vanished.
    url = URL.create("sqlite", database=path.absolute().as_uri(), query={"mode": "rw", "uri": "true"})
    engine = create_engine(url, connect_args={"timeout": 60}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.isolation_level = None  # sqlite3's own transactions leave out reads and migrations
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A writer that began as a reader would fail at once, instead of waiting for its turn.
        is_reading = connection.get_execution_options().get("is_reading")
        connection.exec_driver_sql("BEGIN" if is_reading else "BEGIN IMMEDIATE")

    config = _migrations()
    try:
        with engine.begin() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except CommandError as error:
        raise _too_new(path) from error
    except DatabaseError as error:
        raise GleasonError(f"{path} cannot be opened as a job store: {error.orig}") from error
    return engine


def read_only(path: Path) -> AbstractContextManager[sqlite3.Connection]:
    """Open a store that is in doubt. It is neither migrated, nor is its log written into it."""
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=60))


def companions(path: Path) -> tuple[Path, Path]:
    """Return the paths of SQLite's write-ahead log and of that log's index.

    SQLite makes them together, and deletes the index first.
    """
    return Path(f"{path}-wal"), Path(f"{path}-shm")


def find_fault(path: Path) -> StoreFault | None:
    """Read every page of a job store, and return what is wrong with it, or None.

    Raises if a later release wrote it, or if it cannot be opened at all.
    """
    log, index = companions(path)
    if not path.exists():
        return StoreFault.MISSING
    if not path.stat().st_size:  # SQLite would delete its log
        return StoreFault.EMPTY
    if index.exists() and not log.exists():
        return StoreFault.LOG_LOST
    try:
        with read_only(path) as connection:
            if connection.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
                return StoreFault.DAMAGED
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                return StoreFault.EMPTY
            known = {
                (script.revision,) for script in ScriptDirectory.from_config(_migrations()).walk_revisions()
            }
            if not set(connection.execute("SELECT version_num FROM alembic_version")) <= known:
                raise _too_new(path)
            # A document's last page has no structure for the integrity check to test.
            is_garbled = connection.execute("SELECT 1 FROM results WHERE NOT json_valid(document)").fetchone()
            return StoreFault.DAMAGED if is_garbled else None
    except UnicodeDecodeError:
        return StoreFault.DAMAGED
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in _SIGNS_OF_DAMAGE:
            return StoreFault.DAMAGED
        raise GleasonError(f"{path} cannot be opened as a job store: {error}") from error


def _migrations() -> Config:
    """Return Alembic's configuration, which points at this package's migrations."""
    config = Config()
    config.set_main_option("script_location", "plugin.store:migrations")
    return config


def _too_new(path: Path) -> GleasonError:
    """Return the error for a store whose schema this release does not know."""
    return GleasonError(f"{path} was written by a later release; upgrade gleason-node")
