"""Whether the node is well, for people and for Prometheus. Nothing here names a patient or a slide."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from models.quality.drift import Drift
from plugin.cluster.pool import Pool
from plugin.config.settings import Settings
from plugin.pipeline.active_model import ActiveModel
from plugin.pipeline.order_feed import OrderFeed
from plugin.receive.watch.watcher import Watcher
from plugin.store.folder.data_folder import DataFolder
from plugin.store.store import JobStore


@dataclass(eq=False)
class Health:
    settings: Settings
    folder: DataFolder
    store: JobStore
    model: ActiveModel
    pool: Pool
    order_feed: OrderFeed
    watcher: Watcher | None = None
    is_stopping: bool = False
    failing_steps: dict[str, str] = field(default_factory=dict)

    @property
    def why_not_accepting(self) -> str | None:
        if self.is_stopping:
            return "the node is stopping"
        if not self.folder.has_free(self.settings.min_free_gb):
            return f"under {self.settings.min_free_gb:g} GB of disk is free, so new slides are refused"
        return None

    def verdict(self) -> tuple[str, str | None]:
        """For /healthz: ok, degraded or unavailable, with the cause."""
        if cause := self.why_not_accepting:
            return "unavailable", cause
        if stalled := self.pool.stalled():
            cause = f"{len(stalled)} of {len(self.pool.members)} workers have stalled, and will be replaced"
            return "degraded" if self.pool.working() else "unavailable", cause
        return "ok", None

    def drift(self) -> Drift:
        manifest = self.model.bundle.manifest
        reference = manifest.calibration.unfamiliarity if manifest.calibration else ()
        return Drift(
            reference, self.store.site.recent_unfamiliarity(manifest.identity.id) if reference else ()
        )

    def problems(self) -> list[str]:
        steps = [
            f"{name} keeps failing ({cause}); see the log" for name, cause in dict(self.failing_steps).items()
        ]
        stuck = [
            f"{backlog.objects} objects wait: {backlog.error}"
            for backlog in self.store.outbox.backlogs()
            if backlog.error
        ]
        others = [
            self.why_not_accepting,
            self.model.problem,
            self.order_feed.problem,
            None
            if self.settings.destinations
            else "no PACS is set, so results wait here; set pacs and restart",
            "recent slides no longer resemble the calibration set; see the Site page"
            if self.drift().is_alarm
            else None,
        ]
        watch = self.watcher.problems() if self.watcher else []
        return [
            *filter(None, others),
            *steps,
            *self.pool.problems(),
            *watch,
            *stuck,
            *self.store.cases.notes(5),
        ]

    def collect(self) -> Iterator[Metric]:
        backlogs = {backlog.destination: backlog for backlog in self.store.outbox.backlogs()}
        none = dict.fromkeys(self.settings.destinations, 0.0)
        waiting = none | {name: backlog.objects for name, backlog in backlogs.items()}
        ages_s = none | {name: time.time() - backlog.oldest_at for name, backlog in backlogs.items()}
        watch: list[tuple[str, str, str | None, Any]] = []
        if self.watcher:
            watch = [
                ("watch_waiting_studies", "Studies still to fetch", "kind", self.watcher.waiting()),
                (
                    "watch_last_poll_seconds",
                    "Since the PACS last answered",
                    None,
                    self.watcher.since_last_poll_s,
                ),
            ]
        for name, text, label, values in (
            *watch,
            ("slides", "Slides in the job store", "state", self.store.jobs.counts()),
            (
                "slides_not_assessed",
                "Slides whose latest result is not_assessed",
                None,
                self.store.jobs.count_not_assessed(),
            ),
            ("undelivered_objects", "Objects still to deliver", "destination", waiting),
            ("oldest_undelivered_seconds", "How long the oldest has waited", "destination", ages_s),
            ("disk_free_bytes", "On the data folder's disk", None, self.folder.free_bytes),
            ("accepting", "1 while slides are accepted", None, not self.why_not_accepting),
            ("workers", "Workers that are fit for slides", None, len(self.pool.working())),
            ("stalled_workers", "Workers that show no sign of life", None, len(self.pool.stalled())),
            ("drift", "1 while recent slides are unlike the calibration set", None, self.drift().is_alarm),
            ("failing_steps", "Parts of the node whose last step failed", None, len(self.failing_steps)),
        ):
            gauge = GaugeMetricFamily(f"gleason_{name}", text, labels=[label] if label else [])
            for key, value in values.items() if isinstance(values, dict) else [("", values)]:
                gauge.add_metric([key] if label else [], float(value))
            yield gauge
        yield CounterMetricFamily(
            "gleason_worker_stalls", "Stalled workers that were replaced", self.pool.stalls
        )
