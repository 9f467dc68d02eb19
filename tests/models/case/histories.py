"""Draws cases and a pathologist's actions at random, and says what must hold after any of them."""

import re

from models.case.features import Feature
from tests.models.case.cases import core

GRADES = "benign", "ASAP", "3+3", "3+4", "4+3", "4+4", "4+5"
KINDS = ("grade",) * 4 + ("length",) * 2 + ("tissue", "counts", "counts", "exclude", "move", "feature")


def suspicious_core(tissue_mm=10):
    return core(tissue_mm=tissue_mm).model_copy(update={"isup": None, "possible_isup": (0, 1)})


def random_level(rng, lengths_mm):
    """Return what the model finds on one level of cores of these lengths."""
    return [
        rng.choice(
            [
                core(tissue_mm=mm),
                core(tissue_mm=mm),
                suspicious_core(mm),
                core(rng.choice(["3+3", "3+4", "4+4"]), round(rng.uniform(0.1, 1) * mm, 1), mm),
                core(rng.choice(["3+3", "3+4", "4+5"]), round(rng.uniform(0.1, 1) * mm, 1), mm),
            ]
        )
        for mm in lengths_mm
    ]


def random_action(rng):
    """Return the fields of a correction. Many cannot be right, or change nothing."""
    action = {"core": rng.choice([None, None, None, 1, 1, 2, 3])}
    for kind in rng.sample(KINDS, rng.choice([1, 1, 2])):
        if kind == "move":
            return {"specimen": rng.choice("ABC")}
        if kind == "feature":
            return {"features": {rng.choice(list(Feature)): rng.random() < 0.6}}
        if kind == "exclude":
            return {"core": rng.choice([None, 1, 1, 2, 2, 3]), "is_excluded": True}
        action |= {
            "grade": {"grade": rng.choice(GRADES)},
            "length": {"cancer_length_mm": rng.choice([0.5, 1, 2.4, 5, 9, 16])},
            "tissue": {"tissue_length_mm": rng.choice([2, 6, 15])},
            "counts": {
                "core": None,
                "positive_cores": rng.choice([None, 1, 2, 3]),
                "total_cores": rng.choice([None, 1, 2, 3]),
            },
        }[kind]
    return action


def assert_numbers_can_be_true(report):
    """Check every row and every line of a report against itself."""
    case = report.case
    for found in (case, *case.specimens.values()):
        cancers = [one for one in found.flagged_cores if one.isup]
        assert found.positive_cores + found.suspicious_cores <= found.total_cores
        assert (found.status == "cancer") == bool(cancers) == bool(found.positive_cores)
        assert len(cancers) <= found.positive_cores
        named = [(one.slide, one.core) for one in found.flagged_cores if one.core]
        assert len(set(named)) == len(named)
        assert all(one.extent_mm <= one.tissue_length_mm for one in cancers if one.has_length)
        if found.cancer_length_mm and found.tissue_length_mm:
            assert found.cancer_length_mm <= found.cancer_length_with_gaps_mm <= found.tissue_length_mm
        assert bool(cancers) == (found.cancer_length_mm != 0) or found.status == "suspicious"
        assert cancers or not any(
            entry.is_present and entry.feature == Feature.PERINEURAL_INVASION
            for entry in found.pathologist_findings
        )
    assert case.total_cores == sum(found.total_cores for found in case.specimens.values())
    text = report.as_text()
    for cancer_mm, tissue_mm in re.findall(r"([\d.]+) of ([\d.]+) mm", text):
        assert 0 < float(cancer_mm) <= float(tissue_mm)
    not_assessed = "".join(re.findall("^Not assessed: .*", text, re.MULTILINE))
    for feature in Feature:
        is_entered = any(entry.feature == feature for entry in case.pathologist_findings)
        assert (feature.words.split()[0] in not_assessed) != is_entered == (f"\n- {feature.label}: " in text)
