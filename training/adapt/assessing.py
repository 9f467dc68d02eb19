"""Has a model assess slides as the node would, with a checkpoint for each slide."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from models.bundle import Bundle, Manifest
from models.grading.findings import Findings
from models.grading.maps import Maps
from models.model import Model
from models.networks.interface import Precision
from models.networks.runtime import choose_runtime
from training.data.predictions import Declined, Prediction, prediction_of
from training.data.sample import Sample
from training.fit.run import Run
from training.fit.tasks import Task
from training.fit.trainers import trainer_for

Assess = Callable[[Sample, Model], tuple[Findings, Maps | None]]  # `assess_sample`, with a site's settings
Predicted = dict[Sample, Prediction | Declined]


def predict(
    run: Run, assess: Assess, title: str, groups: Sequence[tuple[Bundle, Sequence[Sample]]]
) -> Predicted:
    """Assess each group's cores with its bundle, as a stage of the run."""
    checkpoints: dict[Sample, tuple[Path, float]] = {}
    tasks: dict[Path, Task] = {}
    for bundle, cores in groups:
        folder = run.folder / f"findings-{bundle.manifest.identity.id}"
        for core in cores:
            # A test row may have been added or changed since the run began, so it goes by its content.
            path = folder / f"{core.fingerprint()[:24]}-{core.um_per_px}.json"
            checkpoints[core] = path, bundle.manifest.rule.cancer_threshold
            tasks[path] = partial(_save_findings, assess, bundle, core)
    run.run_stage(title, tasks)
    return {core: _prediction(core, *checkpoint) for core, checkpoint in checkpoints.items()}


def _save_findings(assess: Assess, bundle: Bundle, core: Sample, path: Path, *_: object) -> None:
    """Assess one core, and write its findings as a checkpoint."""
    model = _loaded(bundle.folder, bundle.manifest.model_dump_json())
    ensembles = trainer_for(bundle.manifest.recipe).for_sample(model.ensembles, core)
    findings = assess(core, replace(model, ensembles=ensembles))[0]
    path.write_text(findings.model_dump_json(), "utf-8")


@lru_cache(maxsize=1)
def _loaded(folder: Path, manifest_json: str) -> Model:
    """Load a model once for many tasks, in float32 so that no device's rounding sets the threshold."""
    bundle = Bundle(folder, Manifest.model_validate_json(manifest_json))
    return Model.load(bundle, choose_runtime(Precision.FLOAT32))


def _prediction(core: Sample, path: Path, cancer_threshold: float) -> Prediction | Declined:
    """Pair a core's grade with the findings in its checkpoint."""
    assert core.grade
    findings = Findings.model_validate_json(path.read_bytes())
    return prediction_of(
        core.name, core.patient, core.grade.isup, core.cancer_length_mm, findings, cancer_threshold
    )
