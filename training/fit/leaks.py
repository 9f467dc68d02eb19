"""Tests whether a core's outline or size gives its label away, and whether the networks go by the outline."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from training.data.labels import Label
from training.data.statistics import auc
from training.fit.card_figures import Figure, figure_of
from training.fit.held_out import HeldOut

_SOLID_SHARE = 0.9  # of a patch's cell and the eight around it


class Shape(NamedTuple):
    """A core's size and outline, with the scores of its inner and its outer patches."""

    patient: str
    has_cancer: bool
    patches: int
    solid_share: float  # of its patches; the others lie at an edge
    solid_score: float  # their mean probability of cancer; NaN without such patches
    edge_score: float

    @classmethod
    def of(cls, core: HeldOut) -> "Shape":
        """Measure a held-out core."""
        cancer, is_solid = core.scores.cancer.mean(axis=1), core.patches.tissue_shares() >= _SOLID_SHARE
        solid, edge = (cancer[kept].mean() if kept.any() else np.nan for kept in (is_solid, ~is_solid))
        has_cancer = core.sample.label != Label.BENIGN
        return cls(core.sample.patient, has_cancer, len(cancer), is_solid.mean(), solid, edge)


def leak_figures(cores: Sequence[Shape]) -> Iterator[Figure]:
    """Yield how well size, outline and edges alone tell cancer from benign cores.

    An AUC of 0.5 means that the measure tells nothing of the label, and 0 as much as 1.
    """
    cores = [core for core in cores if not np.isnan(core.solid_score + core.edge_score)]
    if not cores:
        return
    patients, has_cancer, size, solid_share, solid, edge = map(np.array, zip(*cores, strict=True))
    title = "Real cores, leaks"
    yield from figure_of(title, "AUC of the size alone", auc, patients, has_cancer, size)
    yield from figure_of(title, "AUC of the outline alone", auc, patients, has_cancer, solid_share)
    # Were edges taken for a sign of benign tissue, this would be far lower than the other way round.
    for measure, of_cancers, of_benign in (
        ("AUC of mean scores: cancers' edges against solid benign tissue", edge, solid),
        ("AUC of mean scores: solid cancer against benign edges", solid, edge),
    ):
        yield from figure_of(
            title, measure, auc, patients, has_cancer, np.where(has_cancer, of_cancers, of_benign)
        )
