"""Assesses one slide: the method, step by step, on each of its scans."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, Protocol, TypeVar

from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode, SlideWarning, WarningCode
from models.grading.features import CONFIDENT
from models.grading.findings import Findings, Status, not_assessed, untaught_warnings
from models.grading.foci import read_close_ups
from models.grading.grade import grade_slide
from models.grading.maps import Maps
from models.grading.wording import focus_words
from models.model import Model
from models.networks.patches import Progress
from models.quality.checks import quality_warnings, require_gradable
from models.quality.coverage import require_enough_tissue, require_no_blank_tiles, require_no_opaque_ink
from models.scoring import name_foreign_foci, score_slide
from models.slide.comparison import COMPARED_UM, has_tissue_beyond, shows_all_tissue_of
from models.slide.levels import Slide, grading_level
from models.slide.reading import read_overview
from models.slide.tissue import segment

__all__ = ["AssessedSlide", "Model", "assess_scan", "assess_slide"]


class ScanPixels(Protocol):
    """The pixels of one scan of a slide."""

    @property
    def levels(self) -> Slide:
        """All its resolutions."""

    @property
    def graded_only(self) -> Slide:
        """The same picture without the coarse levels, for when those cannot be trusted."""


_Scan = TypeVar("_Scan", bound=ScanPixels)


@dataclass(frozen=True)
class AssessedSlide(Generic[_Scan]):
    """A slide's findings, with the scan that they come from. A declined scan has no maps."""

    scan: _Scan
    findings: Findings
    maps: Maps | None = None


def assess_slide(
    scans: Sequence[_Scan],
    warnings: Sequence[SlideWarning],
    model: Model,
    progress: Progress = lambda done: None,
    serial_sections: bool = False,
) -> AssessedSlide[_Scan]:
    """Assess every scan of a slide, and return the worst finding of an adequate one.

    What cannot be assessed gets a reason. `scans` has the latest first, and `warnings` are the reader's
    doubts about the slide's files.
    """

    def progress_of(number: int, done: float) -> None:
        """Report one scan's progress as a share of the whole slide's."""
        progress((number + done) / len(scans))

    assessed = [
        _assess_or_decline(scan, model, partial(progress_of, number), serial_sections)
        for number, scan in enumerate(scans)
    ]
    adequate = [scan for scan in assessed if not any(_replaces(other, scan) for other in assessed)]
    worst = max(adequate, key=lambda scan: _severity(scan.findings))
    if not worst.maps:
        return worst
    is_partial = any(warning.code == WarningCode.PARTIAL_LEVEL for warning in warnings)
    if is_partial and worst.findings.status == Status.BENIGN:
        reason = ReasonCode.TOO_LITTLE_JUDGED.because("the graded level covers only a part of the slide")
        return AssessedSlide(worst.scan, not_assessed(reason))
    if len(scans) > 1:
        found = ", ".join(
            "blurred" if scan.findings.is_blurred else scan.findings.status.replace("_", " ")
            for scan in assessed
        )
        text = f"Several scans: the series holds {len(scans)} ({found}, the latest first)."
        which = "worst" if len(adequate) == len(scans) else "worst that is sharp"
        warnings = [*warnings, WarningCode.SEVERAL_SCANS.saying(f"{text} The {which} is reported.")]
    return replace(worst, findings=worst.findings.with_warnings(warnings))


def _replaces(sharp: AssessedSlide[_Scan], blurred: AssessedSlide[_Scan]) -> bool:
    """Tell whether the first scan is a sharp one of all the tissue that the second has out of focus."""
    if not blurred.findings.is_blurred or sharp.findings.is_blurred or not sharp.findings.cores:
        return False
    picture, other = (read_overview(scan.scan.levels, COMPARED_UM) for scan in (sharp, blurred))
    return shows_all_tissue_of(picture, other, COMPARED_UM)


def _severity(findings: Findings) -> tuple[float, ...]:
    """Return what orders scans by their findings. One without tissue ranks even below a benign one."""
    has_tissue = findings.reason_code != ReasonCode.NO_TISSUE
    return (
        has_tissue,
        findings.status.severity,
        findings.isup or 0,
        findings.cancer_length_mm or 0,
        findings.tissue_length_mm or 0,
    )


def _assess_or_decline(
    scan: _Scan, model: Model, progress: Progress, serial_sections: bool
) -> AssessedSlide[_Scan]:
    """Assess one scan, and again without its coarse levels if those lack tissue that the graded one has."""
    try:
        findings, maps = assess_scan(scan.levels, model, progress, serial_sections)
        if has_tissue_beyond(grading_level(scan.levels), maps.overview, maps.heat_maps.mask_um_per_px):
            findings, maps = assess_scan(scan.graded_only, model, progress, serial_sections)
            if findings.status in (Status.BENIGN, Status.SUSPICIOUS):
                cause = "the coarse levels lack tissue that the graded level shows"
                with _keeping_suspicion(findings):
                    raise NotAssessableError(ReasonCode.CONFLICTING_FILES, cause)
    except NotAssessableError as error:
        return AssessedSlide(scan, not_assessed(error.reason))
    return AssessedSlide(scan, findings, maps)


def assess_scan(
    slide: Slide, model: Model, progress: Progress = lambda done: None, serial_sections: bool = False
) -> tuple[Findings, Maps]:
    """Run the method on one scan. Raises NotAssessableError for one that cannot be assessed."""
    level, manifest = grading_level(slide), model.manifest

    # Find the tissue and the pen marks. What is no H&E tissue ends here.
    overview = read_overview(slide, manifest.recipe.mask_um_per_px, model.ensembles.runtime.threads)
    masks = segment(overview, manifest.recipe.mask_um_per_px)
    require_gradable(overview, masks)

    # Both ensembles score overlapping patches, and the cores are told apart. Blur and other organs end here.
    scored = score_slide(level, overview, masks, model, progress)

    # Trees turn each core's scores into cancer, grade and length.
    findings, maps = grade_slide(
        overview,
        masks,
        scored.patches,
        scored.scores,
        scored.layout,
        model.trees,
        manifest.rule,
        serial_sections,
    )
    if findings.status == Status.BENIGN:
        require_no_opaque_ink(masks)
    if findings.status in (Status.BENIGN, Status.SUSPICIOUS):
        with _keeping_suspicion(findings):
            require_no_blank_tiles(scored.patches, masks)
            if not any(focus.probability > CONFIDENT for focus in findings.foci):
                require_enough_tissue(sum(core.tissue_area_mm2 or 0 for core in findings.distinct_cores))

    # What casts doubt on the findings becomes a warning.
    findings = name_foreign_foci(findings, maps, level, masks, model)
    if findings.status != Status.NOT_ASSESSED:
        findings = findings.model_copy(
            update={"unfamiliarity": round(scored.evidence.out_of_distribution, 3)}
        )
    untaught = untaught_warnings(findings, manifest.training.get("untaught_patterns", ()))
    warnings = [*quality_warnings(scored.evidence), *untaught]
    close_ups = read_close_ups(level, maps.outlines)
    return findings.with_warnings(warnings), replace(maps, device=scored.device, close_ups=close_ups)


@contextmanager
def _keeping_suspicion(findings: Findings) -> Iterator[None]:
    """Name the most suspicious spot of these findings in any reason that withholds them."""
    try:
        yield
    except NotAssessableError as error:
        if not findings.foci:
            raise
        spot = f"a suspicious spot lies at {focus_words(findings.foci[0])}"
        raise NotAssessableError(error.code, f"{error.detail} ({spot})") from error
