"""This module makes cross-validation folds in which no patient is on both sides."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from models.base.errors import DataError
from training.data.sample import Sample


def patient_groups(samples: Sequence[Sample]) -> list[str]:
    """Return for each sample a name that all samples which may be of its patient share.

    If a source leaves a patient unnamed, all of that source's patients count as one.
    """
    anonymous = {sample.source for sample in samples if not sample.patient}
    names = [
        f"patient {sample.patient}" if sample.patient else f"source {sample.source}" for sample in samples
    ]
    people = DisjointSet(names)
    for sample, name in zip(samples, names, strict=True):
        if sample.source in anonymous:
            people.merge(name, f"source {sample.source}")
    group_of = {name: last for subset in people.subsets() for last in [max(subset)] for name in subset}
    return [group_of[name] for name in names]


def assign_folds(samples: Sequence[Sample], folds: int, seed: int) -> list[int]:
    """Return each sample's fold, counted from 0.

    Other organs do not change the prostate's folds. Each organ stays in one fold, except that a prostate
    patient's samples go to his.
    """
    prostate = [sample for sample in samples if not sample.organ]
    dealt = _deal_patients(prostate, folds, seed)
    of_patient = {sample.patient: fold for sample, fold in zip(prostate, dealt, strict=True)}
    sizes = Counter(sorted(sample.organ for sample in samples if sample.organ))
    of_organ = {organ: turn % folds for turn, (organ, _) in enumerate(sizes.most_common())}
    in_order = iter(dealt)
    return [
        of_patient.get(sample.patient, of_organ[sample.organ]) if sample.organ else next(in_order)
        for sample in samples
    ]


def _deal_patients(samples: Sequence[Sample], folds: int, seed: int) -> list[int]:
    """Deal the patients out so that each fold gets its share of every source and label.

    A source of fields alone stays together, which shows how the model does in a lab it has not seen.
    """
    with_cores = {sample.source for sample in samples if sample.is_core}
    sources_of = defaultdict(set)
    patients = patient_groups(samples)
    for sample, patient in zip(samples, patients, strict=True):
        sources_of[patient].add(sample.source)
    divisible = with_cores.union(*(sources for sources in sources_of.values() if len(sources) > 1))
    if len({sample.source for sample in samples} - divisible) < folds and not with_cores:
        divisible = {sample.source for sample in samples}
    groups = [
        patient if sample.source in divisible else f"source {sample.source}"
        for sample, patient in zip(samples, patients, strict=True)
    ]
    # A patient goes by his highest pattern, which is the rarest.
    kinds: dict[str, tuple[str, int]] = {}
    for sample, group in sorted(
        zip(samples, groups, strict=True), key=lambda pair: (not pair[0].is_core, -pair[0].label)
    ):
        kinds.setdefault(group, ("", 0) if group.startswith("source") else (sample.source, sample.label))
    if len(kinds) < folds:
        raise DataError(f"{folds} folds need {folds} patients or more; the tables name {len(kinds)}")

    shuffled = np.random.default_rng(seed).permutation(sorted(kinds)).tolist()
    fold_of = {group: turn % folds for turn, group in enumerate(sorted(shuffled, key=kinds.__getitem__))}
    return [fold_of[group] for group in groups]
