"""Judges each fold by networks, trees and limits that never learned its labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from models.base.arrays import Mask
from models.grading.decision import ConformalLimits, DecisionRule
from models.grading.findings import Findings, Status, slide_findings
from models.grading.grade import each_core_once, grade_core
from models.grading.trees import Trees
from training.data.labels import Label
from training.data.predictions import Prediction, prediction_of
from training.fit import card_figures
from training.fit.card_figures import Figure
from training.fit.conformal import fit_conformal
from training.fit.familiarity import Likeness, Limits, familiarity_figures
from training.fit.held_out import HeldOut
from training.fit.leaks import Shape, leak_figures
from training.fit.run import Run
from training.fit.trees.boosting import Example, fit_threshold, fit_trees
from training.fit.trees.composites import FULL_LENGTH_MM
from training.fit.trees.examples import scored_sections


@dataclass(frozen=True)
class Validation:
    """What the cross-validation gives: held-out predictions, the limits fitted to them, and figures."""

    cores: Sequence[Prediction]
    conformal: ConformalLimits
    familiarity: Limits
    fold_thresholds: Sequence[float]
    figures: Sequence[Figure]


def cross_validate(run: Run, examples: Sequence[Example], shipped_threshold: float) -> Validation:
    """Grade each sample with trees fitted to the other folds, and work out the limits and figures."""
    folds = range(run.recipe.folds)
    models = [_fit_without(fold, examples, run.seed) for fold in folds]

    def judge(held_out: HeldOut) -> Findings:
        sections, layout = scored_sections(held_out, run.recipe)
        graded = [grade_core(section, *models[held_out.fold]) for section in sections]
        return slide_findings(each_core_once(graded, layout), judged_share=1)

    def status_of(held_out: HeldOut, part: Mask) -> Status:
        alone = replace(held_out, patches=held_out.patches.only(part), scores=held_out.scores[part])
        if ((found := judge(alone)).cancer_probability or 0) >= shipped_threshold:
            return Status.CANCER
        is_declined = found.status == Status.SUSPICIOUS
        return Status.NOT_ASSESSED if is_declined else Status.BENIGN

    of_benign: list[tuple[str, str, Status]] = []
    of_cancer: list[tuple[str, str, Status]] = []
    cores: list[tuple[int, str, Prediction]] = []
    fields: list[card_figures.FieldRow] = []
    likenesses, shapes = [], []
    for held_out in run.held_out():
        sample = held_out.sample
        title, patient = card_figures.title_of(sample), sample.patient or sample.name
        likenesses.append(Likeness.of(held_out, run.recipe))
        if sample.grade:
            row = prediction_of(
                sample.name, sample.patient, sample.grade.isup, sample.cancer_length_mm, judge(held_out)
            )
            assert isinstance(row, Prediction)
            cores.append((held_out.fold, sample.source, row))
            shapes.append(Shape.of(held_out))
        elif not sample.organ:
            fields += card_figures.field_rows(held_out)
        benign = held_out.clear_of_cancer(run.recipe)
        if benign.any() and (sample.label == Label.BENIGN or not sample.is_core):
            of_benign.append((title, patient, status_of(held_out, benign)))
        # These two are what lessons in lymphocytes and in other organs might cost.
        watched = held_out.labels == (Label.CANCER if sample.organ else Label.PATTERN_5)
        if watched.any():
            of_cancer.append((title if sample.organ else "Pattern 5", patient, status_of(held_out, watched)))
    composites = [
        (
            example.fold,
            "full length" if example.length_mm >= FULL_LENGTH_MM else "shorter",
            _judge_composite(str(number), example, *models[example.fold]),
        )
        for number, example in enumerate(examples)
        if not example.is_real and example.isup is not None
    ]

    def limits_without(fold: int | None) -> ConformalLimits:
        return fit_conformal(
            *([row for its_fold, _, row in rows if its_fold != fold] for rows in (cores, composites))
        )

    rules = [models[fold][1].model_copy(update={"conformal": limits_without(fold)}) for fold in folds]
    shipped = DecisionRule(cancer_threshold=shipped_threshold, conformal=limits_without(None))
    doubts = [
        (
            "Real cores, " + ("cancer" if row.isup else "benign"),
            row.patient,
            len(card_figures.possible_isup(row, shipped)) > 1,
        )
        for *_, row in cores
    ]
    steady = [
        (
            f"Real cores, {name}",
            original.sample.patient,
            altered is not None and _agree(judge(original), judge(altered)),
        )
        for name, original, altered in run.altered()
    ]
    figures = [
        *card_figures.of_cores("Real cores", [(source, row, rules[fold]) for fold, source, row in cores]),
        *card_figures.of_fields(fields),
        *card_figures.of_cores(
            "Composite cores", [(kind, row, rules[fold]) for fold, kind, row in composites]
        ),
        *card_figures.of_shares("Marked as uncertain at the shipped limits", doubts),
        *_status_figures("Benign", of_benign, Status.CANCER),
        *_status_figures("Cancer", of_cancer, Status.BENIGN),
        *familiarity_figures(likenesses),
        *card_figures.of_shares("Same status, within one grade", steady),
        *leak_figures(shapes),
    ]
    thresholds = [rule.cancer_threshold for _, rule in models]
    return Validation(
        [row for *_, row in cores], shipped.conformal, Limits.fit(likenesses), thresholds, figures
    )


def _status_figures(truth: str, rows: Sequence[tuple[str, str, Status]], wrong: Status) -> Iterator[Figure]:
    """Yield the shares of some tissue that got the wrong status, or were declined.

    A row is a title, a patient, and the status that its tissue got.
    """
    yield from card_figures.of_shares(
        f"{truth} called {wrong} at the shipped threshold",
        [(title, patient, status == wrong) for title, patient, status in rows],
    )
    declined = [(title, patient, status == Status.NOT_ASSESSED) for title, patient, status in rows]
    figures = card_figures.of_shares(f"{truth} declined as a suspicious scrap", declined)
    yield from (figure for figure in figures if figure.estimate.value)


def _agree(original: Findings, altered: Findings) -> bool:
    """Tell whether two findings have the same status, and are within one grade group."""
    return original.status == altered.status and abs((original.isup or 0) - (altered.isup or 0)) <= 1


def _fit_without(fold: int, examples: Sequence[Example], seed: int) -> tuple[Trees, DecisionRule]:
    """Fit trees and a threshold to the cores of all other folds."""
    others = [example for example in examples if example.fold != fold]
    rule = DecisionRule(cancer_threshold=fit_threshold(others, seed), conformal=fit_conformal([]))
    return fit_trees(others, seed), rule


def _judge_composite(name: str, example: Example, trees: Trees, rule: DecisionRule) -> Prediction:
    """Set what the trees make of a composite core beside its known make-up."""
    found = trees.predict(example.features)
    isup, _ = rule.decide(found.cancer_probability, found.grade_probabilities)
    lengths_mm = (
        (example.involved_share or 0) * example.length_mm,
        (isup > 0) * found.involved_share * example.length_mm,
    )
    grades = tuple(found.grade_probabilities.tolist())
    return Prediction(name, name, example.isup or 0, found.cancer_probability, isup, *lengths_mm, grades)
