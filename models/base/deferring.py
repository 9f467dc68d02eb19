"""Keeps work out of a process's start, which has one core. Beside the networks, it takes half as long."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

_IMPORTING = threading.RLock()  # two threads that begin on one package can each find it half made
_DEFERRED: list[Callable[[], object]] = []


def defer(work: Callable[[], object]) -> None:
    """For work that keeps its result, and that is also done when that is first needed."""
    _DEFERRED.append(work)


def catch_up(until: Callable[[], bool] = lambda: False) -> None:
    for work in _DEFERRED:  # the list grows where an import defers work of its own
        if until():
            return
        work()


class Deferred:
    """A module that is imported at its first use, unless `catch_up` comes first."""

    def __init__(self, name: str, without: tuple[str, ...] = (), is_needed: bool = True) -> None:
        self._name, self._without = name, without
        self._module: ModuleType | None = None
        if is_needed:
            defer(self._imported)

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # copying and pickling ask for these before there is a name
            raise AttributeError(attribute)
        return getattr(self._imported(), attribute)

    def _imported(self) -> ModuleType:
        if not self._module:
            with _IMPORTING, hidden(*self._without):
                self._module = import_module(self._name)
        return self._module


@contextmanager
def hidden(*names: str) -> Iterator[None]:
    """A library that is imported here does without these optional modules. They can be imported later."""
    absent = [name for name in names if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]  # None makes an import fail
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]
