"""Keeps the job store's orders in step with `[containers] table`."""

import logging
import time
from dataclasses import dataclass

from models.base.errors import GleasonError
from plugin.config.containers import Containers
from plugin.store.case.orders import Orders

_logger = logging.getLogger(__name__)

_SETTLED_S = 1  # a file that is half written would name too few slides


@dataclass
class OrderFeed:
    """Reads the LIS's table whenever its file changes."""

    containers: Containers
    orders: Orders
    problem: str | None = None  # the orders read before stay in force
    _seen: tuple[int, int, int] | None = None
    _seen_at: float = 0
    _is_read: bool = False

    def step(self, settled_s: float = _SETTLED_S) -> None:
        """Read the table if it has changed, and has then stayed the same for `settled_s`."""
        if not (table := self.containers.table):
            return
        try:
            status = table.stat()
            if (state := (status.st_mtime_ns, status.st_size, status.st_ino)) != self._seen:
                self._seen, self._seen_at, self._is_read = state, time.monotonic(), False
            if not self._is_read and time.monotonic() - self._seen_at >= settled_s:
                self._read()
        except OSError as error:
            self._seen = None
            self._fail(f"{table}: {error.strerror}")

    def _read(self) -> None:
        """Put the table's lines into the job store, or note why they cannot be read."""
        try:
            self.orders.replace(self.containers.labelling().lines)
            self.problem = None
        except GleasonError as error:
            self._fail(str(error))
        self._is_read = True

    def _fail(self, cause: str) -> None:
        """Note the problem for the Node page, and log it once without its cause."""
        if not self.problem:  # the cause may quote a row
            _logger.error("The table under [containers] cannot be read. The Node page says why")
        self.problem = f"the LIS's table cannot be read, so its last good state is used: {cause}"
