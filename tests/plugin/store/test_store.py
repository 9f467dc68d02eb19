import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from dicom_io.read.instance import Instance
from models.base.errors import GleasonError
from plugin.store.database import open_database
from plugin.store.schema import Base, State
from plugin.store.store import JobStore
from tests.support import small_slide


def test_the_migrations_build_the_schema_that_the_code_uses(tmp_path):
    with open_database(tmp_path / "a?b%20.sqlite").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_store_from_a_later_release_is_refused(tmp_path):
    JobStore(tmp_path / "jobs").close()
    with closing(sqlite3.connect(tmp_path / "jobs")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(GleasonError, match="later release"):
        JobStore(tmp_path / "jobs")


def test_a_step_begun_before_an_arrival_cannot_close_the_slide(tmp_path):
    first, second = map(Instance.read, small_slide(tmp_path))
    with closing(JobStore(tmp_path / "jobs")) as store:
        before = store.jobs.slide(store.jobs.add_instance(first, "first", "1", 0))
        store.jobs.add_instance(second, "second", "2", 0)
        store.jobs.move(before, State.DONE)
        assert store.jobs.slide(before.id).state == State.RECEIVING
        store.jobs.move(store.jobs.slide(before.id), State.DONE)
        assert store.jobs.slide(before.id).state == State.DONE


def test_a_resend_is_news_only_for_a_slide_that_was_left_out(tmp_path):
    instance = Instance.read(small_slide(tmp_path)[0])
    with closing(JobStore(tmp_path / "jobs")) as store:
        slide = store.jobs.slide(store.jobs.add_instance(instance, "first", "1", 0))
        assert store.jobs.stored_path(instance) == "first"
        store.jobs.move(slide, State.SKIPPED)
        assert store.jobs.stored_path(instance) is None
