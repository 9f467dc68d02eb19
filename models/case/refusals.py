"""Refuses a correction that cannot be right or would change nothing, and says what stands in its way."""

from collections.abc import Sequence
from dataclasses import replace

from models.base.reasons import ReasonCode
from models.case.corrections import Correction, CorrectionError
from models.case.features import LEAST_GROUP, Feature
from models.case.history import SlideState
from models.case.identity.identifiers import identifier_key
from models.case.slides import CaseSlide, Role, has_conflict, placed, role_of

_MOST_CORES = 99
# A ruler overrules the model's length of tissue. Beyond this factor, a slip of the decimal point is likelier.
MOST_OVER_TISSUE = 2


def check_correction(action: Correction, slide: CaseSlide, slides: Sequence[CaseSlide]) -> None:
    """Raise CorrectionError unless this action can follow the history of one of a case's slides."""
    if not (action.is_excluded or action.specimen or action.changes_numbers or action.features):
        raise CorrectionError("grade", "Say what is to change.")
    if not action.reason.strip() and (action.is_excluded or action.specimen or action.changes_numbers):
        raise CorrectionError("reason", "Give a reason. It goes into the report.")
    if slide.is_excluded:
        raise CorrectionError("reason", "The slide is excluded. To change it, withdraw that first.")
    if action.core is not None:
        _check_core(action, slide)
    elif action.is_excluded:
        return
    changed = replace(slide, corrections=(*slide.corrections, action))
    at = next(index for index, other in enumerate(slides) if other is slide)
    afterwards = placed([*slides[:at], changed, *slides[at + 1 :]])
    reason = afterwards[at].reason
    is_stray = reason and reason != slide.reason and reason.code == ReasonCode.CONFLICTING_IDENTITY
    if is_stray or has_conflict(slides):
        why = reason if is_stray else "the case's slides name different patients"
        raise CorrectionError(
            "reason", f"This slide cannot count, since {why}. Exclude what does not belong."
        )
    if action.changes_numbers:
        _check_numbers(action, slide.state, changed.state)
    if (action.changes_numbers or action.core) and role_of(
        afterwards[at], afterwards, False
    ) == Role.OTHER_STAIN:
        raise CorrectionError("grade", "As another stain, it counts only by a grade for the whole slide.")
    _check_features(action, changed.state)
    homes = placed(slides)[at].origin.specimen, slide.state.specimen or slide.origin.specimen
    is_moved = action.specimen and {identifier_key(action.specimen)} != set(map(identifier_key, homes))
    has_levels = any(other is not slide and slide.block and other.block == slide.block for other in slides)
    if not is_moved and _said(changed, has_levels) == _said(slide, has_levels):
        if not action.touches_findings:
            raise CorrectionError("specimen", f"The slide is in specimen {homes[0]} already.")
        field = "grade" if action.changes_numbers else "reason"
        raise CorrectionError(field, "The report says this of the slide already, so nothing would change.")


def _check_core(action: Correction, slide: CaseSlide) -> None:
    """Raise CorrectionError unless the action's core counts, and the action is one for a core."""
    if not (slide.findings and 1 <= (action.core or 0) <= len(slide.findings.cores)):
        raise CorrectionError("core", f"The slide has no core {action.core}.")
    if action.core not in slide.state.cores:
        raise CorrectionError("core", f"Core {action.core} is excluded. To change it, withdraw that first.")
    if action.specimen or (action.positive_cores, action.total_cores) != (None, None):
        raise CorrectionError("core", "The specimen and the counts of cores are the whole slide's.")


def _check_numbers(action: Correction, before: SlideState, after: SlideState) -> None:
    """Raise CorrectionError unless the grade, counts and lengths can all be true."""
    if not before.cores and not (after.is_graded_whole and (after.total_cores or action.total_cores == 0)):
        field = "total_cores" if after.is_graded_whole else "grade"
        raise CorrectionError(field, "No core of this slide counts so far, so give its grade and its cores.")
    if not (found := after.cores.get(action.core) if action.core else after.worst):
        return
    for field, noun in (
        ("cancer_length_mm", "length of cancer"),
        ("positive_cores", "count of positive cores"),
    ):
        if (value := getattr(action, field)) is not None and bool(value) != bool(found.isup):
            problem = (
                f"With cancer, the {noun} cannot be 0" if found.isup else f"Without cancer there is no {noun}"
            )
            raise CorrectionError(field, f"{problem}. Change this, or the grade.")
    if action.total_cores is not None and not 1 <= action.total_cores <= _MOST_CORES:
        raise CorrectionError("total_cores", f"Give 1 to {_MOST_CORES} cores, or exclude the slide.")
    if (action.positive_cores or 0) > (total := action.total_cores or before.counts[1]):
        raise CorrectionError("positive_cores", f"That is more than the {total} on the slide.")
    _check_lengths(action, before, after)


def _check_lengths(action: Correction, before: SlideState, after: SlideState) -> None:
    """Raise CorrectionError for a length that names no core, or for cancer that its tissue cannot hold."""
    cores = [before.cores[action.core]] if action.core else before.distinct_cores
    cancer_mm, tissue_mm = action.cancer_length_mm, action.tissue_length_mm
    if tissue_mm is not None:
        if not tissue_mm:
            raise CorrectionError("tissue_length_mm", "Give a length over 0, or exclude the core.")
        if len(cores) > 1:
            raise CorrectionError("core", "Choose the core whose length you measured.")
        found = after.cores[action.core] if action.core else after.worst
        standing_mm = cores[0].cancer_length_mm if cores else before.cancer_length_mm
        if found and found.isup and (length_mm := cancer_mm or standing_mm or 0) > tissue_mm:
            problem = f"That is less than its {length_mm:.1f} mm of cancer. Give both lengths."
            raise CorrectionError("tissue_length_mm", problem)
    elif cancer_mm:
        if action.core and not cores[0].has_length:
            raise CorrectionError("tissue_length_mm", "The model measured no core here. Give its length too.")
        holders = [before.cores[number] for number, core in after.cores.items() if core.isup]
        is_one = action.core or (after.cancer_length_mm is None and holders)
        own = cores if action.core else holders
        room_mm = max(core.tissue_length_mm for core in own) if is_one else after.room_mm
        if room_mm and cancer_mm > room_mm * (MOST_OVER_TISSUE if cores else 1):
            problem = f"That is far more than the {room_mm:.1f} mm of tissue. Give the core's length too."
            raise CorrectionError("cancer_length_mm", problem)


def _check_features(action: Correction, after: SlideState) -> None:
    """Raise CorrectionError for a feature that contradicts the slide's grade."""
    standing = {entry.feature: entry.is_present for entry in after.entries}
    for feature, is_present in action.features.items():
        if feature == Feature.ASAP and (is_present or standing[feature]):
            raise CorrectionError(feature, "ASAP is a grade. Correct the grade of the slide, or of its core.")
        if feature not in standing:
            needed = "cancer with pattern 4" if LEAST_GROUP[feature] > 1 else "cancer"
            raise CorrectionError(
                feature, f"The report has no {needed} on this slide. Correct its grade first."
            )


def _said(slide: CaseSlide, has_levels: bool) -> object:
    """Return all that a slide gives its case, whoever said it."""
    state = slide.state
    named = "isup", "possible_isup", "gleason_score", "is_asap", "cancer_length_mm", "tissue_length_mm"
    doubts = [core.score_by_area not in (None, core.gleason_score) for core in state.findings]
    return (
        [[getattr(core, name) for name in (*named, "extent_mm")] for core in state.findings],
        (set(state.cores), doubts, state.counts, state.cancer_length_mm, state.tissue_length_mm),
        {(entry.feature, entry.is_present) for entry in state.entries},
        has_levels and state.total_cores,  # it holds for the whole block
        state.is_graded_whole and (slide.is_partly_assessed or slide.origin.is_other_stain),
    )
