"""Composite cores: strips of known make-up and length, filled with held-out scores of real tissue.

Few cohorts have enough cores of mixed grade and known cancer length for the boosted trees.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from models.base.arrays import Ints
from models.grading.features import ScoredCore
from models.grading.gleason import score_of
from models.networks.recipe import Recipe
from models.networks.scores import PATTERNS, Scores
from training.data.labels import Label
from training.fit.held_out import HeldOut

_BENIGN_SHARE = 0.4
FULL_LENGTH_MM = 10.0
# The cores take these ranges in turn: half are of full length, and a quarter are fragments.
_LENGTHS_MM = (2.0, FULL_LENGTH_MM), (FULL_LENGTH_MM, 18.0), (0.5, 2.0), (FULL_LENGTH_MM, 18.0)
_WIDTH_MM = (0.45, 0.9)
_SHORTEST_CANCER_MM = 0.4
_MOST_DONORS = 6  # of one kind of cancer in one core
_KEPT_DONORS, _KEPT_PATCHES = 60, 2000  # of one label from one source, so that memory is bounded
_FOCUS_MARGIN_MM = 0.3
_SAME_SOURCE_CHANCE = 0.8
_SCORE_CHANCES = {
    (3, 3): 0.27,
    (3, 4): 0.20,
    (4, 3): 0.17,
    (4, 4): 0.16,
    (3, 5): 0.01,
    (5, 3): 0.01,
    (4, 5): 0.08,
    (5, 4): 0.05,
    (5, 5): 0.05,
}


@dataclass(frozen=True)
class Composite:
    """A composite core, with the truth about it."""

    core: ScoredCore
    has_cancer: bool
    isup: int | None  # None for cancer whose pattern is not known
    involved_share: float


@dataclass(frozen=True)
class _Donor:
    """Scored patches of one label from one real sample."""

    cells: Ints
    scores: Scores


_Donors = dict[Label, dict[str, list[_Donor]]]  # by label and source


def composite_cores(
    tissue: Iterable[HeldOut], count: int, recipe: Recipe, rng: np.random.Generator
) -> Iterator[Composite]:
    """Yield `count` composite cores, or none unless the tissue has benign and malignant patches."""
    cell_mm = recipe.stride_px * recipe.um_per_px / 1000
    donors = _choose_donors(tissue, recipe, cell_mm, rng)
    if Label.BENIGN not in donors or len(donors) < 2:
        return
    for number in range(count):
        length_mm = rng.uniform(*_LENGTHS_MM[number % len(_LENGTHS_MM)])
        shape = max(round(length_mm / cell_mm), 1), max(round(rng.uniform(*_WIDTH_MM) / cell_mm), 1)
        labels = np.full(shape, Label.BENIGN)
        if rng.random() >= _BENIGN_SHARE:
            _draw_cancer(labels, _make_up(set(donors), rng), _SHORTEST_CANCER_MM / cell_mm, rng)
        yield _fill(labels, donors, cell_mm, rng)


def _choose_donors(
    tissue: Iterable[HeldOut], recipe: Recipe, cell_mm: float, rng: np.random.Generator
) -> _Donors:
    """Collect a bounded random sample of the tissue's patches, by label and source."""
    donors: _Donors = defaultdict(lambda: defaultdict(list))
    offered: Counter[tuple[Label, str]] = Counter()
    for held_out in tissue:
        for label in map(Label, np.unique(held_out.labels[held_out.labels > 0])):
            patches: Ints = np.flatnonzero(held_out.labels == label)
            if label == Label.BENIGN:
                patches = np.flatnonzero(held_out.clear_of_cancer(recipe))
            if not len(patches) or held_out.sample.organ:
                continue
            if label != Label.BENIGN and held_out.sample.is_core and not held_out.is_located:
                patches = _near_suspicion(held_out, patches, _FOCUS_MARGIN_MM / cell_mm)
            patches = patches[_around_any(held_out.patches.cells[patches], rng)[:_KEPT_PATCHES]]
            kept = donors[label][held_out.sample.source]
            offered[label, held_out.sample.source] += 1
            kept.append(_Donor(held_out.patches.cells[patches], held_out.scores[patches]))
            if len(kept) > _KEPT_DONORS:  # reservoir sampling
                del kept[min(int(rng.integers(offered[label, held_out.sample.source])), _KEPT_DONORS)]
    return donors


def _near_suspicion(held_out: HeldOut, patches: Ints, margin_cells: float) -> Ints:
    """Keep those of a core's patches that lie near a suspicious one.

    A grade alone does not say where the cancer is. Taking the whole core would inflate all lengths.
    """
    cells, cancer = held_out.patches.cells[patches], held_out.scores.cancer[patches].mean(axis=1)
    distances, _ = KDTree(cells[cancer >= min(0.5, cancer.max())]).query(cells)
    return np.asarray(patches[distances <= margin_cells])


def _around_any(cells: Ints, rng: np.random.Generator) -> Ints:
    """Order the cells by their distance from one that is chosen at random."""
    return np.argsort(np.linalg.norm(cells - rng.choice(cells), axis=1), kind="stable")


def _make_up(available: set[Label], rng: np.random.Generator) -> list[tuple[Label, float]]:
    """Draw the kinds of cancer for a core, with their shares."""
    scores = [score for score in _SCORE_CHANCES if set(score) <= available]
    if not scores or (Label.CANCER in available and rng.random() < 0.2):
        return [(Label.CANCER, 1.0)]
    chances = np.array([_SCORE_CHANCES[score] for score in scores])
    primary, secondary = scores[rng.choice(len(scores), p=chances / chances.sum())]
    share = rng.uniform(0.55, 0.9)
    return [(Label(primary), share), (Label(secondary), 1 - share)]


def _draw_cancer(
    labels: Ints, make_up: Sequence[tuple[Label, float]], least_slices: float, rng: np.random.Generator
) -> None:
    """Mark one focus of cancer at the start of a strip of labels.

    The features ignore the order of a core's slices, so that focus stands for any.
    """
    length, width = labels.shape
    slices = int(np.ceil(np.clip(rng.beta(0.8, 1.1) * 1.1 * length, least_slices, length)))
    across = width if rng.random() < 0.65 else int(np.ceil(rng.uniform(0.4, 1) * width))
    start = 0
    for label, share in make_up:
        labels[start:slices, :across] = label
        start += round(share * slices)


def _fill(labels: Ints, donors: _Donors, cell_mm: float, rng: np.random.Generator) -> Composite:
    """Make a core by filling a strip of labels with donors' scores, mostly from one source."""
    cells, parts = [], []
    source = None
    for label in map(Label, np.unique(labels)[::-1]):
        if source not in donors[label] or rng.random() > _SAME_SOURCE_CHANCE:
            sizes = np.sqrt([len(of_source) for of_source in donors[label].values()])
            source = str(rng.choice(list(donors[label]), p=sizes / sizes.sum()))
        cells.append(np.argwhere(labels == label))
        parts += _patches(_in_turn(donors, label, str(source), rng), len(cells[-1]), rng)
    scores = Scores(np.vstack([part.cancer for part in parts]), np.vstack([part.patterns for part in parts]))
    position_mm = (np.vstack(cells)[:, 0] + 0.5) * cell_mm
    core = ScoredCore(scores, np.full(labels.size, cell_mm**2), position_mm, len(labels) * cell_mm)
    involved_share = float((labels != Label.BENIGN).any(axis=1).mean())
    areas = [int(np.count_nonzero(labels == pattern)) for pattern in PATTERNS]
    isup = score_of(areas).isup if any(areas) else None if involved_share else 0
    return Composite(core, involved_share > 0, isup, involved_share)


def _in_turn(donors: _Donors, label: Label, source: str, rng: np.random.Generator) -> list[_Donor]:
    """Return the donors of a label in the order in which a core uses them.

    A cancer is much alike throughout, so it gets few. Benign tissue is not, and each new piece is a chance to
    err.
    """
    others = [name for name in donors[label] if name != source and label == Label.BENIGN]
    by_source = (donors[label][name] for name in (source, *rng.permutation(others)))
    shuffled = [of_source[number] for of_source in by_source for number in rng.permutation(len(of_source))]
    return shuffled if label == Label.BENIGN else shuffled[:_MOST_DONORS]


def _patches(donors: Sequence[_Donor], count: int, rng: np.random.Generator) -> list[Scores]:
    """Take `count` neighbouring patches from one donor after another, using them again if need be."""
    parts: list[Scores] = []
    while count:
        donor = donors[len(parts) % len(donors)]
        parts.append(donor.scores[_around_any(donor.cells, rng)[:count]])
        count -= len(parts[-1].cancer)
    return parts
