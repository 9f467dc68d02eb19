"""Puts the watch together, and says how it fares."""

import time
from collections.abc import Callable
from functools import partial

from plugin.config.settings import Settings
from plugin.peers.connect import archive_for, destination_named
from plugin.receive.intake import Intake
from plugin.receive.transfers import Transfers
from plugin.receive.watch.fetcher import Fetcher
from plugin.receive.watch.poller import Poller
from plugin.store.store import JobStore

_MOST_CAUSES = 5


class Watcher:
    """The watch on a PACS: its poller, its fetcher and its state."""

    def __init__(
        self,
        settings: Settings,
        store: JobStore,
        intake: Intake,
        transfers: Transfers,
        is_accepting: Callable[[], bool],
    ) -> None:
        assert settings.watch
        self._watch, self._watching = settings.watch, store.watching
        source = destination_named(self._watch.source, settings)
        open_archive = partial(archive_for, source, settings, move=self._watch.move)
        self.poller = Poller(self._watch, store.watching, open_archive)
        self.fetcher = Fetcher(self._watch, store, intake, transfers, open_archive, is_accepting)

    @property
    def steps(self) -> dict[str, Callable[[], None]]:
        """Return the steps that the node repeats, each in a thread of its own, by their names."""
        return {
            "the watch on recent studies": self.poller.poll,
            "the watch on older studies": self.poller.sweep,
            "the watch on rescans": self.poller.look_for_rescans,
            "the backfill's search": self.poller.list_backfill,
            "fetching": self.fetcher.step,
        }

    @property
    def since_last_poll_s(self) -> float:
        """Return how long ago the PACS last answered a poll."""
        return time.monotonic() - self.poller.polled_at

    def waiting(self) -> dict[str, int]:
        """Return how many studies are still to be fetched, routine ones and those of the backfill."""
        return self._watching.waiting(self._watch.source)

    def problems(self) -> list[str]:
        """Return a line for each cause that keeps the watch from finding or fetching slides."""
        source = self._watch.source
        causes = {cause for causes in list(self.poller.problems.values()) for cause in causes}
        lines = [f"the watched PACS {source} {cause}" for cause in sorted(causes)[:_MOST_CAUSES]]
        lines += [
            f"{count} studies wait to be fetched: {source} {cause}"
            for cause, count in self._watching.errors(source).items()
        ]
        if self.waiting()["backfill"] and not self.fetcher.has_room_for_backfill:
            lines.append("the backfill waits for disk space; see backfill_free_gb and keep_days")
        return lines
