"""Keeps the job store in step with the LIS's tables of orders and of diagnoses."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from models.base.errors import GleasonError
from plugin.config.containers import Containers
from plugin.config.second_read import SecondRead
from plugin.store.case.orders import Orders
from plugin.store.second_read.diagnoses import Diagnoses, Sender

_logger = logging.getLogger(__name__)

_SETTLED_S = 1  # a file that is half written would name too few slides


@dataclass
class TableFeed:
    """Reads one of the LIS's tables whenever its file changes."""

    section: str  # of the settings
    title: str
    table: Path | None
    store: Callable[[Path], Sequence[str]]  # which returns a line on each row that it has left out
    problem: str | None = None  # what was read before stays in force
    faulty_rows: Sequence[str] = ()
    _seen: tuple[int, int, int] | None = None
    _seen_at: float = 0
    _is_read: bool = False

    def step(self, settled_s: float = _SETTLED_S) -> None:
        """Read the table if it has changed, and has then stayed the same for `settled_s`."""
        if not (table := self.table):
            return
        try:
            status = table.stat()
            if (state := (status.st_mtime_ns, status.st_size, status.st_ino)) != self._seen:
                self._seen, self._seen_at, self._is_read = state, time.monotonic(), False
            if not self._is_read and time.monotonic() - self._seen_at >= settled_s:
                self._read(table)
        except OSError as error:
            self._seen = None
            self._fail(f"{table}: {error.strerror}")

    def _read(self, table: Path) -> None:
        """Put the table's rows into the job store, or note why they cannot be read."""
        try:
            self.faulty_rows, self.problem = self.store(table), None
        except GleasonError as error:
            self._fail(str(error))
        self._is_read = True

    def _fail(self, cause: str) -> None:
        """Note the problem for the Node page, and log it once without its cause."""
        if not self.problem:  # the cause may quote a row
            _logger.error("The table under [%s] cannot be read. The Node page says why", self.section)
        self.problem = f"{self.title} cannot be read, so its last good state is used: {cause}"


def order_feed(containers: Containers, orders: Orders) -> TableFeed:
    """Return the feed of `[containers] table`, which is taken whole or not at all."""

    def store(_table: Path) -> Sequence[str]:
        """Store the table's orders."""
        orders.replace(containers.labelling().lines)
        return ()

    return TableFeed("containers", "the LIS's table", containers.table, store)


def diagnosis_feed(second_read: SecondRead, diagnoses: Diagnoses) -> TableFeed:
    """Return the feed of `[second_read] table`."""

    def store(table: Path) -> Sequence[str]:
        """Store the table's diagnoses, and return a line on each faulty row."""
        sign_outs, faults = second_read.read_table(table)
        diagnoses.put_table(sign_outs, Sender("(LIS table)"))
        return faults

    return TableFeed("second_read", "the table of diagnoses", second_read.table, store)
