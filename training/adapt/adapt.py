"""Runs `train --from`: makes a new bundle from an old one and a lab's slides, and tells if it is better."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from models.base.errors import DataError
from models.bundle import Bundle, Manifest, checksums
from models.grading.decision import DecisionRule
from models.grading.trees import Trees
from training.adapt.assessing import Assess, Predicted, predict
from training.adapt.comparison import Comparison, Pair, compare
from training.adapt.plan import Plan, require_both_kinds
from training.adapt.wording import adapted_card, conclusions, pattern_cautions
from training.data.pattern_shares import possible_labels
from training.data.predictions import Declined, Prediction, Predictions, write_predictions
from training.data.sample import Sample
from training.data.seen import shareable
from training.evaluate.calibration.fitting import calibrate
from training.evaluate.cohort_predictions import assess_sample
from training.fit.limits import limits_wording
from training.fit.model_card import MODEL_CARD_FILE, count_samples
from training.fit.run import Run, Split
from training.fit.train import new_bundle, started
from training.fit.trainer import lacking_patterns
from training.fit.trainers import trainer_for
from training.fit.trees.boosting import SENSITIVITY

_RULE_KEPT = (
    "The limits and the grade scalars are the old model's: too few cores are new to it to fit "
    "them again. They may not suit the new networks: run calibrate on other patients."
)


@dataclass(frozen=True)
class Outcome:
    """What an adaptation found out about its new model."""

    comparison: Comparison
    lines: Sequence[str]  # cautions, then the conclusions


def adapt_bundle(
    planned: Run,
    tests: Sequence[Sample],
    out: Path,
    name: str,
    notes: str,
    say: Callable[[str], None],
    assess: Assess = assess_sample,
) -> Outcome:
    """Train the run's old model further, write the new bundle, and compare the two.

    `tests` are the table's test rows. Without any, the models are compared by cross-validation.
    """
    old = planned.old
    assert old
    if any(folder.resolve().is_relative_to(old.folder) for folder in (planned.folder, out)):
        raise DataError("the new model and the work folder must lie outside the old model's")
    plan = Plan.of(planned, tests, old)
    require_both_kinds(list(map(possible_labels, planned.samples)), planned, plan.folds)
    for caution in plan.cautions:
        say(caution)
    with started(planned, out, name, say) as run:
        require_both_kinds(run.patch_labels, run, plan.folds)
        splits = [run.split(fold) for fold in plan.folds]
        trained = trainer_for(run.recipe).train(run, splits)

        predicted, old_rule = partial(predict, run, assess), old.manifest.rule
        in_folds = zip(splits[:-1], plan.out_of_fold.values(), strict=True)
        said = predicted(
            "Assessing out of fold", [(_as_bundle(split, old), cores) for split, cores in in_folds]
        )
        rule = _refitted_rule(list(said.values()), old_rule)
        new = _as_bundle(splits[-1], old, name=name, rule=rule or old_rule)
        if plan.is_test_split:
            by_new = predicted("Assessing with the new model", [(new, plan.held_out)])
        else:
            by_new = _under_other_folds_rules(said, plan, old_rule)
        by_old = predicted("Assessing with the old model", [(old, plan.held_out)])
        pairs = [(by_old[core], by_new[core]) for core in plan.held_out]
        _write_pairs(pairs, run.folder)

        comparison = compare(pairs)
        lines = [*plan.cautions, *pattern_cautions(lacking_patterns(old, splits), trained)]
        lines.append(f"Limits: {limits_wording(new.manifest.rule.limits)}.")
        lines += [*(() if rule else [_RULE_KEPT]), *conclusions(comparison, plan.is_test_split)]
        record = _record(run, old, trained, comparison) | {"limits": new.manifest.rule.limits.model_dump()}
        manifest = new.manifest.model_copy(update={"training": record})
        with new_bundle(run, out, name) as draft:
            manifest.save(draft)
            old_card = path.read_text("utf-8") if (path := old.folder / MODEL_CARD_FILE).exists() else ""
            card = adapted_card(manifest, old.manifest, comparison, lines, notes, old_card)
            (draft / MODEL_CARD_FILE).write_text(card, "utf-8")
    return Outcome(comparison, lines)


def _as_bundle(split: Split, old: Bundle, **changes: object) -> Bundle:
    """Make a bundle of a split's networks and the old trees. The old calibration is dropped."""
    folder, recipe = split.folder, old.manifest.recipe.model_copy(update={"members": split.recipe.members})
    Trees.load(old.folder).save(folder)
    changes |= {"recipe": recipe, "sha256": checksums(folder, recipe), "calibration": None}
    kept = {key: value for key, value in old.manifest if key != "format_version"}
    return Bundle(folder, Manifest.model_validate(kept | changes))


def _refitted_rule(cores: Sequence[Prediction | Declined], old: DecisionRule) -> DecisionRule | None:
    """Fit the decision rule as `calibrate` would, or return None if the cores are too few."""
    try:
        return calibrate([core for core in cores if isinstance(core, Prediction)], old, SENSITIVITY)[0]
    except DataError:
        return None


def _under_rule(core: Prediction | Declined, old: DecisionRule, new: DecisionRule) -> Prediction | Declined:
    """Decide a core anew under the new rule, from what was said of it under the old one."""
    return core if isinstance(core, Declined) or new == old else core.decided_anew(old, new)[0]


def _under_other_folds_rules(said: Predicted, plan: Plan, old: DecisionRule) -> Predicted:
    """Decide each fold's cores by a rule that is fitted to the other folds.

    No core's own grade may have a say in the threshold that it is judged by.
    """
    decided: Predicted = {}
    for cores in map(set, plan.out_of_fold.values()):
        rule = _refitted_rule([row for core, row in said.items() if core not in cores], old) or old
        decided |= {core: _under_rule(said[core], old, rule) for core in cores}
    return decided


def _write_pairs(pairs: Sequence[Pair], folder: Path) -> None:
    """Write the old and the new model's predictions as two tables for `evaluate`."""
    for name, rows in zip(("old", "new"), zip(*pairs, strict=True), strict=False):
        judged = [row for row in rows if isinstance(row, Prediction)]
        declined = [row for row in rows if isinstance(row, Declined)]
        write_predictions(Predictions(judged, declined), folder / f"{name}_predictions.csv")


def _record(run: Run, old: Bundle, trained: Sequence[str], comparison: Comparison) -> dict[str, object]:
    """Return the manifest's record of the adaptation.

    It has no names of slides, since a bundle is passed on.
    """
    return {
        "seed": run.seed,
        "samples": count_samples(run.samples),
        "untaught_patterns": old.manifest.training.get("untaught_patterns", []),  # the trees never saw them
        "adapted_ensembles": list(trained),
        "comparison": comparison.model_dump(mode="json", exclude={"newly_missed", "newly_found"}),
        "adapted_from": old.manifest.identity.model_dump() | {"training": shareable(old.manifest.training)},
    }
