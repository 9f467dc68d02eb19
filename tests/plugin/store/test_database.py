"""What opening the job store refuses."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy.exc import OperationalError

from models.base.errors import GleasonError
from plugin.store.database import find_fault, open_database


@pytest.mark.parametrize("opening", [open_database, find_fault])
def test_the_sqlite_of_rhel_9_is_refused_before_anything_is_written(tmp_path, monkeypatch, opening):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(GleasonError, match=r"needs SQLite 3\.35"):
        opening(tmp_path / "jobs.sqlite")
    assert not list(tmp_path.iterdir())


def test_a_store_that_has_vanished_is_not_made_anew(tmp_path):
    engine = open_database(path := tmp_path / "jobs #1?.sqlite")
    with closing(engine.connect()):
        path.unlink()
        with pytest.raises(OperationalError):
            engine.connect()
    engine.dispose()
    assert not path.exists()
