"""Where `train` does its work: in this process, on local workers or on the cluster."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from dicom_io.tables.headings import Chosen
from models.networks.runtime import visible_cards
from plugin.cluster.executor import PoolExecutor
from plugin.cluster.pool import Pool
from plugin.cluster.worker_check import Requirements
from plugin.config.settings import Settings
from training.data.cohort import read_cohort
from training.data.sample import Sample


def cohort_to_train_on(
    data: Sequence[Path], slides: Path | None, columns: Chosen, settings: Settings
) -> tuple[list[Sample], list[Sample]]:
    """Read the tables, and return the samples to learn from and the test rows."""
    if settings.scheduler:  # its workers have other working folders
        data, slides = [path.absolute() for path in data], slides and slides.absolute()
    samples = read_cohort(data, slides, columns)
    return [sample for sample in samples if not sample.is_test], [
        sample for sample in samples if sample.is_test
    ]


def training_workers(
    settings: Settings, workers: int | None, work: Path
) -> AbstractContextManager[PoolExecutor | None]:
    """Start the workers for a run, or give None where this process does it all."""
    if not settings.scheduler and (workers or len(visible_cards())) <= 1:
        return nullcontext()
    work.parent.mkdir(parents=True, exist_ok=True)
    return PoolExecutor(Pool(settings, Requirements(work.parent), workers))
