"""Collects the node's figures for Prometheus. None names a patient or a slide."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from sqlalchemy.exc import DatabaseError

from plugin.operate.health import Cause, Health, Verdict, verdict_of


@dataclass(eq=False)
class Metrics:
    """A collector for Prometheus. What a lost job store or data folder cannot tell is left out."""

    health: Health

    def collect(self) -> Iterator[Metric]:
        """Yield every metric, as it is now."""
        yield from self._of_the_process()
        if not self.health.guard.loss():
            with suppress(DatabaseError, OSError):  # gleason_problems shows it
                yield from self._of_the_data_folder()

    def _of_the_process(self) -> Iterator[Metric]:
        """Yield the metrics that need neither the job store nor the disk."""
        health, pool = self.health, self.health.dispatcher.pool
        problems = health.diagnose()
        verdict, causes = verdict_of(problems), Counter(problem.cause for problem in problems)
        yield _gauge("healthy", "1 while /healthz says ok", verdict == Verdict.OK)
        yield _gauges(
            "problems", "Problems on the Node page", "cause", {kind: causes[kind] for kind in Cause}
        )
        yield _gauge("accepting", "1 while slides are accepted", not health.why_not_accepting)
        yield _gauge("workers", "Workers that are fit for slides", len(pool.working()))
        yield _gauge("stalled_workers", "Workers that show no sign of life", len(pool.stalled()))
        yield CounterMetricFamily("gleason_worker_stalls", "Stalled workers that were replaced", pool.stalls)
        yield _gauge("failing_steps", "Parts of the node whose last step failed", len(health.failing_steps))
        left_s = {setting: ends - time.time() for setting, ends in health.certificate_ends().items()}
        yield _gauges("certificate_remaining_seconds", "Until a certificate ends", "setting", left_s)

    def _of_the_data_folder(self) -> Iterator[Metric]:
        """Yield the metrics of the queues and the disk."""
        health, store = self.health, self.health.store
        backlogs, none = store.outbox.backlogs(), dict.fromkeys(health.settings.destinations, 0.0)
        waiting = none | {backlog.destination: backlog.objects for backlog in backlogs}
        ages_s = none | {backlog.destination: max(time.time() - backlog.oldest_at, 0) for backlog in backlogs}
        yield _gauges("slides", "Slides in the job store", "state", store.jobs.counts())
        not_assessed = store.jobs.count_not_assessed()
        yield _gauge("slides_not_assessed", "Slides whose latest result is not_assessed", not_assessed)
        yield _gauges("undelivered_objects", "Objects still to deliver", "destination", waiting)
        yield _gauges("oldest_undelivered_seconds", "How long the oldest has waited", "destination", ages_s)
        parked = none | {backlog.destination: backlog.parked for backlog in backlogs}
        yield _gauges("parked_objects", "Objects that were refused for their content", "destination", parked)
        yield _gauges("open_discrepancies", "On the Second read page", "kind", store.discrepancies.counts())
        waited_s = sum(time.time() - oldest.since for oldest in store.outbox.held(limit=1))
        yield _gauge("oldest_unsigned_seconds", "How long results have waited for a diagnosis", waited_s)
        yield _gauge("cases_to_upgrade", "Older cases still to upgrade", store.cases.left_to_upgrade())
        yield _gauge("disk_free_bytes", "On the data folder's disk", health.guard.folder.free_bytes)
        yield _gauge("drift", "1 while recent slides are unlike the calibration set", health.drift().is_alarm)
        if watcher := health.watcher:
            yield _gauges("watch_waiting_studies", "Studies still to fetch", "kind", watcher.waiting())
            yield _gauge("watch_last_poll_seconds", "Since the PACS last answered", watcher.since_last_poll_s)


def _gauge(name: str, text: str, value: float) -> Metric:
    """Return a gauge with one sample."""
    return GaugeMetricFamily(f"gleason_{name}", text, float(value))


def _gauges(name: str, text: str, label: str, values: Mapping[str, float]) -> Metric:
    """Return a gauge with one sample for each value of its label."""
    gauge = GaugeMetricFamily(f"gleason_{name}", text, labels=[label])
    for key, value in values.items():
        gauge.add_metric([str(key)], float(value))
    return gauge
