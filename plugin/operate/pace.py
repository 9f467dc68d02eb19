"""Sets how often the node's parts look for work: often while things happen, and seldom while nothing does."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from plugin.store.database import companions

_RESTING_AFTER_S = 10
_RESTING_STEP_S = 2


@dataclass
class Activity:
    """A record of when something last happened. All work passes through the job store, so its log tells."""

    job_store: Path
    is_working: Callable[[], bool]  # on what has not reached the store yet
    _written_ns: int = 0
    _seen_at: float = -math.inf

    def look(self) -> None:
        """Note the time if the job store has been written since the last look, or work is in hand."""
        written_ns = 0
        with suppress(OSError):
            written_ns = companions(self.job_store)[0].stat().st_mtime_ns
        if written_ns != self._written_ns or self.is_working():
            self._written_ns, self._seen_at = written_ns, time.monotonic()

    def is_due(self, stepped_at: float) -> bool:
        """Tell whether a part that last looked for work at this time should look again."""
        now = time.monotonic()
        return now - self._seen_at < _RESTING_AFTER_S or now - stepped_at >= _RESTING_STEP_S
