"""Opening the job store."""

from contextlib import closing

import pytest
from sqlalchemy.exc import OperationalError

from plugin.store.database import open_database


def test_a_store_that_has_vanished_is_not_made_anew(tmp_path):
    engine = open_database(path := tmp_path / "jobs #1?.sqlite")
    with closing(engine.connect()):
        path.unlink()
        with pytest.raises(OperationalError):
            engine.connect()
    engine.dispose()
    assert not path.exists()
