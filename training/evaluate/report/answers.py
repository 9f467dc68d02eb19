"""This module answers the four first questions of a lab's director, for the report and the terminal."""

import math

from models.grading.decision import Limits, Status
from training.data.predictions import Unit
from training.evaluate.practice import CohortSize, Practice, Share
from training.fit.limits import limits_wording


def share_text(share: Share | None) -> str:
    """Return a proportion in words, such as "3 of 40, 7.5%"."""
    return f"{share.count} of {share.total}, {share:.1%}" if share else "not defined"


def answers(figures: Practice, unit: Unit) -> list[tuple[str, str]]:
    """Return the four questions with their answers: misses, false alarms, work saved and cohort size."""
    missed = figures.cancers_missed.count if figures.cancers_missed else 0
    among = f"; among them {missed} with cancer"
    if any(figures.asap.values()):
        among += f" and {figures.asap[Status.BENIGN]} with ASAP"
    return [
        ("Cancers missed", share_text(figures.cancers_missed)),
        (f"Benign {unit}s flagged", share_text(figures.benign_flagged)),
        ("Work that could be set aside", share_text(figures.set_aside) + among),
        ("Is the cohort large enough?", _cohort_text(figures.cohort)),
    ]


def limits_text(limits: Limits | None) -> str:
    """Say between which probabilities of cancer a core is suspicious."""
    return f"Limits: {limits_wording(limits)}." if limits else "The predictions name no limits."


def status_lines(figures: Practice, unit: Unit) -> list[str]:
    """Return a line for the benign rows and one for the cancers, with what the model calls them."""
    return [
        f"{title} called " + ", ".join(f"{status}: {count}" for status, count in counts.items())
        for title, counts in zip(
            (f"Benign {unit}s", "Cancers"), figures.status_by_truth.values(), strict=True
        )
    ]


def no_test_warning(learned_from: int, unit: Unit) -> str | None:
    """Return a warning if the model was trained or calibrated on any of the rows."""
    if not learned_from:
        return None
    return (
        f"This is no test: the model was trained or calibrated on {learned_from} of these {unit}s, or on "
        "patients with their identifiers. Expect worse figures on new slides."
    )


def _cohort_text(cohort: CohortSize) -> str:
    """Say whether the cohort is large enough to show a sensitivity of 95% or 99%."""
    if not cohort.cancer_patients:
        return "No: no cancer was assessed."
    percent = math.floor(round(1000 * cohort.assured_sensitivity, 6)) / 10
    shown = (
        f"{cohort.cancer_patients} patients with cancer, {cohort.patients_with_a_miss} of them with a miss, "
        f"show a sensitivity of at least {percent:g}% with 95% confidence."
    )
    if cohort.cancer_patients >= cohort.patients_for_99:
        return f"Yes. {shown}"
    if cohort.cancer_patients >= cohort.patients_for_95:
        return f"For 95%, not for 99%. {shown} With no further miss, 99% takes {cohort.patients_for_99}."
    verdict = "Not to show 95%." if cohort.patients_with_a_miss else "No."
    return (
        f"{verdict} {shown} With no further miss, 95% takes {cohort.patients_for_95} such patients, "
        f"and 99% takes {cohort.patients_for_99}."
    )
