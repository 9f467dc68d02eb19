"""Puts findings into a pathologist's words. Every report, picture, page and message takes them from here."""

from collections.abc import Sequence

from models.grading.core_findings import SectionFindings, percent_involved
from models.grading.decision import Status
from models.grading.findings import Findings, Focus
from models.grading.gleason import GleasonScore

_DIAGNOSES = {
    Status.BENIGN: "No adenocarcinoma found",
    Status.SUSPICIOUS: "Suspicious: cancer is neither confirmed nor ruled out",
    Status.NOT_ASSESSED: "Not assessed",
}


def diagnosis_words(status: Status, isup: int | None, score: GleasonScore | None) -> str:
    """Return the heading of a slide or a case, such as "Adenocarcinoma, grade group 2 (Gleason 3+4=7)"."""
    return _DIAGNOSES.get(status) or f"Adenocarcinoma, {group_words(isup, score)}"


def short_finding(status: Status, isup: int | None) -> str:
    """Return a finding in the few letters that a list of series has room for."""
    return f"cancer GG{isup}" if status == Status.CANCER else status.replace("_", " ")


def group_words(isup: int | None, score: GleasonScore | None) -> str:
    """Name a grade group, with its Gleason score if that is known."""
    return f"grade group {isup}" + (f" (Gleason {score_words(score)})" if score else "")


def score_words(score: GleasonScore | None) -> str:
    """Write a score with its sum, as in "3+4=7"."""
    return f"{score}={score.total}" if score else ""


def length_words(cancer_mm: float, tissue_mm: float | None) -> str:
    """Write a length of cancer with its share of the tissue, as in "2.8 of 7.9 mm (35%)"."""
    if not tissue_mm:
        return f"{cancer_mm:.1f} mm"
    return f"{cancer_mm:.1f} of {tissue_mm:.1f} mm ({percent_involved(cancer_mm, tissue_mm)}%)"


def gap_words(with_gaps_mm: float, tissue_mm: float | None) -> str:
    """Say that a cancer is discontinuous, and how long it is with its benign gaps."""
    share = f" ({percent_involved(with_gaps_mm, tissue_mm)}%)" if tissue_mm else ""
    return f"discontinuous, {with_gaps_mm:.1f} mm{share} with benign gaps"


def extent_words(core: SectionFindings) -> str | None:
    """Say how much of a core is cancer, with both lengths if it is discontinuous."""
    if not core.is_measured:
        return f"{core.cancer_area_mm2:.1f} mm² of cancer" if core.cancer_area_mm2 else None
    length = length_words(core.cancer_length_mm, core.tissue_length_mm)
    return (
        f"{length}, {gap_words(core.extent_mm, core.tissue_length_mm)}" if core.is_discontinuous else length
    )


def share_words(core: SectionFindings) -> str | None:
    """Give a core's per cent of pattern 4 or, in its place, say that the areas disagree with the grade."""
    if (by_area := core.score_by_area) and by_area != core.gleason_score:
        return f"the pattern areas suggest Gleason {by_area} instead"
    return None if core.pattern_4_percent is None else f"pattern 4: {core.pattern_4_percent}%"


def core_words(core: SectionFindings) -> str:
    """Say in one line what was found in a core."""
    if core.status != Status.CANCER:
        return core.status
    grade = group_words(core.isup, core.gleason_score)
    return "; ".join(filter(None, (grade, share_words(core), extent_words(core))))


def focus_words(focus: Focus) -> str:
    """Say where on its slide a focus lies."""
    return f"x {focus.x_mm:.1f} mm, y {focus.y_mm:.1f} mm"


def grade_doubt(isup: int | None, possible_isup: Sequence[int] | None) -> str | None:
    """Say which other grade groups a cancer may have. A suspicious finding is its own doubt, and gets none.

    Earlier releases knew no suspicious status, so a stored benign or cancer may have a doubt of its status.
    """
    if isup is None or not possible_isup or len(possible_isup) < 2:
        return None
    if 0 in possible_isup:
        return "Uncertain whether this is cancer."
    lowest, highest = min(possible_isup), max(possible_isup)
    return f"The grade group may be {lowest} {'or' if highest == lowest + 1 else 'to'} {highest}."


def doubts(found: Findings | SectionFindings) -> str | None:
    """Say all that makes a slide's or a core's grade uncertain."""
    by_area = found.score_by_area
    disagrees = by_area and by_area != found.gleason_score
    area_doubt = f"The pattern areas suggest Gleason {by_area} instead." if disagrees else None
    return " ".join(filter(None, (grade_doubt(found.isup, found.possible_isup), area_doubt))) or None
