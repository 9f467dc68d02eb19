"""From a slide's files to a folder of results. `analyze` and the node's workers both come here."""

from collections.abc import Callable
from dataclasses import dataclass

from dicom_io.read.formats import open_scans
from dicom_io.read.pixels.comparison import has_tissue_beyond
from dicom_io.read.pyramid import PARTIAL, choose_pyramid
from dicom_io.read.scans import Scan
from dicom_io.write.outputs import AnalysedSlide, build_objects
from dicom_io.write.provenance import Provenance
from dicom_io.write.segmentation import why_no_heat_maps
from models.analysis import Model, analyse
from models.base.errors import NotAssessableError
from models.base.memory import return_freed_memory
from models.base.reasons import ReasonCode
from models.base.warnings import WarningCode
from models.grading.findings import Findings, Status, not_assessed
from models.grading.maps import Maps
from models.slide.levels import grading_level
from plugin.cluster.loaded_model import using_model
from plugin.pipeline.assessment import Assessment
from plugin.store.documents import SlideResult

_Progress = Callable[[float], None]


@dataclass(frozen=True)
class _Judged:
    scan: Scan
    findings: Findings
    maps: Maps | None = None

    @property
    def gravity(self) -> tuple[float, ...]:
        """Cancer outweighs a scan that was not judged, and that a benign one. Bare glass is least."""
        findings = self.findings
        rank = (Status.BENIGN, Status.NOT_ASSESSED, Status.CANCER).index(findings.status)
        rank = -1 if findings.reason_code == ReasonCode.NO_TISSUE else rank
        return rank, findings.isup or 0, findings.cancer_length_mm or 0, findings.tissue_length_mm or 0


def judge(assessment: Assessment, progress: _Progress = lambda done: None) -> SlideResult:
    try:
        return _judge(assessment, progress)
    except NotAssessableError as error:
        return assessment.decline(error.reason)
    finally:
        return_freed_memory()


def _judge(assessment: Assessment, progress: _Progress) -> SlideResult:
    choices, identity = assessment.choices, assessment.bundle.manifest.identity
    assessment.require_assessable(choose_pyramid(assessment.instances).graded.first)
    judged: list[_Judged] = []
    with (
        using_model(assessment.bundle.folder, identity.id, choices.precision) as model,
        open_scans(assessment.instances) as series,
    ):
        for scan in series.scans:
            judged.append(
                _judge_scan(
                    scan,
                    model,
                    lambda done: progress((len(judged) + done) / len(series.scans)),
                    choices.serial_sections,
                )
            )
    worst, warnings = max(judged, key=lambda scan: scan.gravity), list(series.warnings)
    if not worst.maps:
        assert worst.findings.reason
        return assessment.decline(worst.findings.reason)
    if PARTIAL in warnings and worst.findings.status == Status.BENIGN:
        raise NotAssessableError(
            ReasonCode.TOO_LITTLE_JUDGED, "the graded level covers only a part of the slide"
        )
    if len(judged) > 1:
        found = ", ".join(scan.findings.status.replace("_", " ") for scan in judged)
        warnings.append(
            WarningCode.SEVERAL_SCANS.saying(
                f"Several scans: the series holds {len(judged)} ({found}, the latest first). "
                "The worst is reported."
            )
        )
    pyramid, source = worst.scan.pyramid, worst.scan.pyramid.graded.first
    findings = worst.findings.with_warnings([*warnings, *filter(None, [why_no_heat_maps(source)])])
    analysed = AnalysedSlide(
        findings,
        worst.maps,
        pyramid,
        Provenance(source, identity),
        assessment.predecessor,
        choices.has_picture,
    )
    return assessment.write(findings, source, build_objects(analysed), worst.maps, worst.maps.device)


def _judge_scan(scan: Scan, model: Model, progress: _Progress, serial_sections: bool) -> _Judged:
    try:
        findings, maps = analyse(scan.levels, model, progress, serial_sections)
        if has_tissue_beyond(grading_level(scan.levels), maps.overview, maps.heat_maps.mask_um_per_px):
            findings, maps = analyse(scan.graded_only, model, progress, serial_sections)
            if findings.status == Status.BENIGN:
                raise NotAssessableError(
                    ReasonCode.CONFLICTING_FILES, "the coarse levels lack tissue that the graded level shows"
                )
    except NotAssessableError as error:
        return _Judged(scan, not_assessed(error.reason))
    return _Judged(scan, findings, maps)
