"""Assesses each fold by networks, trees and limits that never learned its labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from models.base.arrays import Mask
from models.grading.decision import DecisionRule, Limits, decide_isup
from models.grading.features import core_features, has_confident_area
from models.grading.findings import Findings, Status, slide_findings
from models.grading.grade import each_core_once, grade_core
from models.grading.trees import Trees
from training.data.labels import Label
from training.data.predictions import Prediction, prediction_of
from training.fit import card_figures, familiarity
from training.fit.card_figures import AT_SHIPPED_LIMITS, CoreRow, Figure
from training.fit.conformal import fit_conformal
from training.fit.familiarity import Likeness, familiarity_figures
from training.fit.held_out import HeldOut
from training.fit.leaks import Shape, leak_figures
from training.fit.limits import training_limits
from training.fit.run import Run
from training.fit.trees.boosting import Example, fit_threshold, fit_trees
from training.fit.trees.composites import FULL_LENGTH_MM
from training.fit.trees.examples import scored_sections

_FULL_LENGTH = "full length"


@dataclass(frozen=True)
class Validation:
    """What the cross-validation gives: held-out predictions, the rule fitted to them, and figures."""

    cores: Sequence[Prediction]
    rule: DecisionRule
    familiarity: familiarity.Limits
    fold_thresholds: Sequence[float]
    figures: Sequence[Figure]


class _Part(NamedTuple):
    """The patches of one label in a sample, assessed alone as if they were a core."""

    title: str
    patient: str
    cancer_probability: float
    has_confident_area: bool


_Cores = list[tuple[int, str, Prediction]]  # each with its fold and its source


def cross_validate(run: Run, examples: Sequence[Example], shipped_threshold: float) -> Validation:
    """Grade each sample with trees fitted to the other folds, and work out the limits and figures."""
    folds = range(run.recipe.folds)
    models = [_fit_without(fold, examples, run.seed) for fold in folds]

    def assess(held_out: HeldOut, rule: DecisionRule) -> Findings:
        """Grade a sample with the trees that did not see its fold."""
        sections, layout = scored_sections(held_out, run.recipe)
        graded = [grade_core(section, models[held_out.fold][0], rule) for section in sections]
        return slide_findings(each_core_once(graded, layout), judged_share=1)

    def evidence_in(held_out: HeldOut, part: Mask) -> tuple[float, bool]:
        """Return the probability of cancer of these patches alone, and whether they have a confident area."""
        alone = replace(held_out, patches=held_out.patches.only(part), scores=held_out.scores[part])
        sections, trees = scored_sections(alone, run.recipe)[0], models[held_out.fold][0]
        probability = max(trees.predict(core_features(section)).cancer_probability for section in sections)
        return round(probability, 4), any(map(has_confident_area, sections))

    of_benign: list[_Part] = []
    of_cancer: list[_Part] = []
    cores: _Cores = []
    fields: list[card_figures.FieldRow] = []
    likenesses, shapes = [], []
    for held_out in run.held_out():
        sample = held_out.sample
        title, patient = card_figures.title_of(sample), sample.patient or sample.name
        likenesses.append(Likeness.of(held_out, run.recipe))
        if sample.grade:
            known = sample.name, sample.patient, sample.grade.isup, sample.cancer_length_mm
            rule = models[held_out.fold][1]
            row = prediction_of(*known, assess(held_out, rule), rule.cancer_threshold)
            assert isinstance(row, Prediction)
            cores.append((held_out.fold, sample.source, row))
            shapes.append(Shape.of(held_out))
        elif not sample.organ:
            fields += card_figures.field_rows(held_out)
        benign = held_out.clear_of_cancer(run.recipe)
        if benign.any() and (sample.label == Label.BENIGN or not sample.is_core):
            of_benign.append(_Part(title, patient, *evidence_in(held_out, benign)))
        # These two are what lessons in lymphocytes and in other organs might cost.
        watched = held_out.labels == (Label.CANCER if sample.organ else Label.PATTERN_5)
        if watched.any():
            of_cancer.append(
                _Part(title if sample.organ else "Pattern 5", patient, *evidence_in(held_out, watched))
            )
    composites: _Cores = []
    of_other_labs: _Cores = []
    for number, example in enumerate(examples):
        if not example.is_real and example.isup is not None:
            kind = _FULL_LENGTH if example.length_mm >= FULL_LENGTH_MM else "shorter"
            assessed = _assess_composite(str(number), example, *models[example.fold])
            (of_other_labs if example.lab else composites).append((example.fold, kind, assessed))

    thresholds, all_composites = [rule.cancer_threshold for _, rule in models], composites + of_other_labs
    rules = [_rule_without(fold, thresholds[fold], cores, all_composites) for fold in folds]
    shipped = _rule_without(None, shipped_threshold, cores, all_composites)

    def decided(rows: _Cores) -> list[CoreRow]:
        """Decide each core by the limits that are fitted to the other folds, and by the shipped ones."""
        return [
            CoreRow(
                source,
                row,
                *row.decided_anew(models[fold][1], rules[fold]),
                row.decided_anew(models[fold][1], shipped)[0],
            )
            for fold, source, row in rows
        ]

    real = decided(cores)
    steady = [
        (
            f"Real cores, {name}",
            original.sample.patient,
            altered is not None
            and _agree(*(assess(seen, rules[original.fold]) for seen in (original, altered))),
        )
        for name, original, altered in run.altered()
    ]
    figures = [
        *card_figures.of_cores("Real cores", real),
        *card_figures.of_fields(fields),
        *card_figures.of_cores("Composite cores", decided(composites)),
        *card_figures.of_cores("Composite cores of other labs", decided(of_other_labs)),
        *_status_figures("Benign", of_benign, shipped.limits, Status.CANCER),
        *_status_figures("Cancer", of_cancer, shipped.limits, Status.BENIGN),
        *familiarity_figures(likenesses),
        *card_figures.of_shares("Same status, within one grade", steady),
        *leak_figures(shapes),
    ]
    return Validation(
        [row.at_limits for row in real], shipped, familiarity.Limits.fit(likenesses), thresholds, figures
    )


def _rule_without(fold: int | None, threshold: float, cores: _Cores, composites: _Cores) -> DecisionRule:
    """Return a rule with this threshold, and limits that are fitted to the cores outside the fold."""
    real, made_up = ([row for its_fold, _, row in rows if its_fold != fold] for rows in (cores, composites))
    full_length = [row for its_fold, kind, row in composites if its_fold != fold and kind == _FULL_LENGTH]
    return DecisionRule(
        cancer_threshold=threshold,
        conformal=fit_conformal(real, made_up),
        fitted_limits=training_limits(threshold, real, full_length),
    )


def _status_figures(truth: str, parts: Sequence[_Part], limits: Limits, wrong: Status) -> Iterator[Figure]:
    """Yield the shares of some tissue that the limits give the wrong status, or call suspicious."""
    statuses = [limits.status(part.cancer_probability) for part in parts]
    statuses = [
        Status.SUSPICIOUS if status == Status.BENIGN and part.has_confident_area else status
        for part, status in zip(parts, statuses, strict=True)
    ]
    for counted in (wrong, Status.SUSPICIOUS):
        rows = [
            (part.title, part.patient, status == counted)
            for part, status in zip(parts, statuses, strict=True)
        ]
        yield from card_figures.of_shares(f"{truth} called {counted}{AT_SHIPPED_LIMITS}", rows)


def _agree(original: Findings, altered: Findings) -> bool:
    """Tell whether two findings have the same status, and are within one grade group."""
    return original.status == altered.status and abs((original.isup or 0) - (altered.isup or 0)) <= 1


def _fit_without(fold: int, examples: Sequence[Example], seed: int) -> tuple[Trees, DecisionRule]:
    """Fit trees to the cores of all other folds, and a rule that has one threshold, as the paper's has."""
    others = [example for example in examples if example.fold != fold]
    threshold = fit_threshold(others, seed)
    limits = Limits(lower=threshold, upper=threshold)
    rule = DecisionRule(cancer_threshold=threshold, conformal=fit_conformal([]), fitted_limits=limits)
    return fit_trees(others, seed), rule


def _assess_composite(name: str, example: Example, trees: Trees, rule: DecisionRule) -> Prediction:
    """Set what the trees make of a composite core beside its known make-up."""
    found = trees.predict(example.features)
    isup = decide_isup(found.cancer_probability, found.grade_probabilities, rule.cancer_threshold)
    lengths_mm = (
        (example.involved_share or 0) * example.length_mm,
        (isup > 0) * found.involved_share * example.length_mm,
    )
    grades = tuple(found.grade_probabilities.tolist())
    row = Prediction(name, name, example.isup or 0, found.cancer_probability, isup, *lengths_mm, grades)
    return replace(row, is_suspicious=example.has_confident_area and not isup)
