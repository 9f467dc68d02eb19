"""`train --from`: from a bundle and a lab's slides to a new bundle, and whether that is better."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from models.base.errors import DataError
from models.base.files import new_folder
from models.bundle import Bundle, Manifest, checksums
from models.grading.decision import DecisionRule
from models.grading.trees import Trees
from training.adapt.comparison import Comparison, Pair, compare
from training.adapt.frozen_heads import frozen_backbone_cost
from training.adapt.judging import judge
from training.adapt.networks import Adapting, adapt_networks
from training.adapt.plan import Plan, require_both_kinds
from training.adapt.rule import refitted_rule, under_rule
from training.adapt.wording import adapted_card, conclusions, pattern_cautions
from training.data.predictions import Declined, Prediction, Predictions, write_predictions
from training.data.sample import Sample
from training.data.seen import Seen, require_patient_key
from training.data.teachable import possible_labels
from training.fit.destination import check_new_bundle, shareable
from training.fit.encoder.cache import Cache
from training.fit.model_card import MODEL_CARD_FILE, count_samples
from training.fit.needs import estimate_needs
from training.fit.run import Run

_Said = dict[Sample, Prediction | Declined]
_RULE_KEPT = (
    "The cancer threshold and the grade scalars are the old model's: too few cores are new to it to fit "
    "them again. They may not suit the new networks: run calibrate on other patients."
)


@dataclass(frozen=True)
class Outcome:
    comparison: Comparison
    lines: Sequence[str]  # cautions, then the conclusions


def adapt_bundle(
    run: Run,
    old: Bundle,
    tests: Sequence[Sample],
    out: Path,
    name: str,
    notes: str,
    warn: Callable[[str], None],
) -> Outcome:
    """`tests` are the table's test rows. Without any, the models are compared by cross-validation."""
    _check_folders(run.folder, old.folder, out, name)
    plan = Plan.of(run, tests, old)
    require_both_kinds(list(map(possible_labels, run.samples)), run, plan.folds)
    require_patient_key()
    for caution in plan.cautions:
        warn(caution)
    if run.recipe.pretrained:
        Cache(run.recipe).adopt(old.folder)
    with run.claimed():
        is_on_backbone = run.recipe.encoder_name == "shared_backbone"
        needs = estimate_needs(run, partial(frozen_backbone_cost, old.folder) if is_on_backbone else None)
        warn(str(needs))
        needs.require_disk(run.folder, out)
        for doubt in run.cut_patches():
            warn(doubt)
        require_both_kinds(run.patch_labels, run, plan.folds)
        trained = adapt_networks(adapting := Adapting(run, old, plan.folds))
        run.export_graphs()

        in_folds = [(_as_bundle(run, old, fold), cores) for fold, cores in plan.out_of_fold.items()]
        said = judge(run, "Judging out of fold", in_folds)
        rule = refitted_rule(list(said.values()), old.manifest.rule)
        new = _as_bundle(run, old, None, name=name, rule=rule or old.manifest.rule)
        if plan.is_test_split:
            by_new = judge(run, "Judging with the new model", [(new, plan.held_out)])
        else:
            by_new = _under_other_folds_rules(said, plan, old.manifest.rule)
        by_old = judge(run, "Judging with the old model", [(old, plan.held_out)])
        pairs = [(by_old[core], by_new[core]) for core in plan.held_out]
        _write_pairs(pairs, run.folder)

        comparison = compare(pairs)
        lines = [*plan.cautions, *pattern_cautions(adapting.lacking_patterns(), trained)]
        lines += [*(() if rule else [_RULE_KEPT]), *conclusions(comparison, plan.is_test_split)]
        manifest = new.manifest.model_copy(update={"training": _record(run, old, trained, comparison)})
        with new_folder(out) as draft:
            shutil.copytree(new.folder, draft, dirs_exist_ok=True)
            manifest.save(draft)
            Seen.load(old.folder).save(draft, run.samples)
            old_card = path.read_text("utf-8") if (path := old.folder / MODEL_CARD_FILE).exists() else ""
            card = adapted_card(manifest, old.manifest, comparison, lines, notes, old_card)
            (draft / MODEL_CARD_FILE).write_text(card, "utf-8")
            check_new_bundle(out, name)
    return Outcome(comparison, lines)


def _check_folders(work: Path, old: Path, out: Path, name: str) -> None:
    check_new_bundle(out, name)
    if work.resolve().is_relative_to(out.resolve()):
        raise DataError("the work folder must lie outside the new model's")
    if any(folder.resolve().is_relative_to(old) for folder in (work, out)):
        raise DataError("the new model and the work folder must lie outside the old model's")


def _as_bundle(run: Run, old: Bundle, fold: int | None, **changes: object) -> Bundle:
    """A fold's networks with the old trees. A calibration was of the old networks, so its name is dropped."""
    folder, members = run.ensembles(fold), run.fold_recipe(fold).members
    recipe = old.manifest.recipe.model_copy(update={"members": members})
    Trees.load(old.folder).save(folder)
    changes |= {"recipe": recipe, "sha256": checksums(folder, recipe), "calibration": None}
    kept = {key: value for key, value in old.manifest if key != "format_version"}
    return Bundle(folder, Manifest.model_validate(kept | changes))


def _under_other_folds_rules(said: _Said, plan: Plan, old: DecisionRule) -> _Said:
    """No core's own grade may have a say in the threshold that it is judged by."""
    decided: _Said = {}
    for cores in map(set, plan.out_of_fold.values()):
        rule = refitted_rule([row for core, row in said.items() if core not in cores], old) or old
        decided |= {core: under_rule(said[core], old, rule) for core in cores}
    return decided


def _write_pairs(pairs: Sequence[Pair], folder: Path) -> None:
    for name, rows in zip(("old", "new"), zip(*pairs, strict=True), strict=False):
        judged = [row for row in rows if isinstance(row, Prediction)]
        declined = [row for row in rows if isinstance(row, Declined)]
        write_predictions(Predictions(judged, declined), folder / f"{name}_predictions.csv")


def _record(run: Run, old: Bundle, trained: Sequence[str], comparison: Comparison) -> dict[str, object]:
    """Without the slides' names, since a bundle is passed on."""
    return {
        "seed": run.seed,
        "samples": count_samples(run.samples),
        "untaught_patterns": old.manifest.training.get("untaught_patterns", []),  # the trees never saw them
        "adapted_ensembles": list(trained),
        "comparison": comparison.model_dump(mode="json", exclude={"newly_missed", "newly_found"}),
        "adapted_from": old.manifest.identity.model_dump() | {"training": shareable(old.manifest.training)},
    }
