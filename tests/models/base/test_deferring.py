import copy
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from models.base import deferring
from models.base.deferring import Deferred, catch_up, hidden

_FILES = {
    "optional.py": "",
    "library/__init__.py": """
import time
try:
    import optional
except ImportError:
    optional = None
time.sleep(0.05)
from library.part import ANSWER
""",
    "library/part.py": "ANSWER = 42",
}


@pytest.fixture(autouse=True)
def _library(tmp_path, monkeypatch):
    (tmp_path / "library").mkdir()
    for name, code in _FILES.items():
        (tmp_path / name).write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(deferring, "_DEFERRED", [])
    yield
    for name in ("optional", "library", "library.part"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("use", [lambda library: library.ANSWER, lambda _: catch_up()])
def test_a_module_is_imported_at_its_first_use_or_on_catching_up(use):
    library = copy.copy(Deferred("library"))
    assert "library" not in sys.modules
    use(library)
    assert sys.modules["library"].optional


def test_catching_up_stops_when_told_and_leaves_out_what_is_not_needed():
    unneeded, _ = Deferred("library", is_needed=False), Deferred("optional")
    deferring.defer(lambda: pytest.fail("it went on"))
    catch_up(until=lambda: "optional" in sys.modules)
    assert {"optional", "library"} & sys.modules.keys() == {"optional"}
    assert unneeded.ANSWER == 42


def test_threads_may_begin_on_different_parts_of_a_package():
    with ThreadPoolExecutor(2) as threads:
        answers = threads.map(lambda name: Deferred(name).ANSWER, ["library", "library.part"])
    assert list(answers) == [42, 42]


def test_what_is_hidden_from_a_library_can_be_imported_afterwards():
    assert Deferred("library", without=("optional",)).optional is None
    import optional

    with hidden("optional"):
        assert sys.modules["optional"] is optional
    assert sys.modules["optional"] is optional


def test_a_missing_module_is_named_at_each_use():
    absent = Deferred("no_such_library")
    for use in (catch_up, lambda: absent.anything):
        with pytest.raises(ModuleNotFoundError, match="no_such_library"):
            use()
