"""From a slide's files to a folder of results. `analyze` and the node's workers both come here."""

from collections.abc import Callable

from dicom_io.read.dicom_levels import open_pyramid
from dicom_io.read.pyramid import choose_pyramid
from dicom_io.read.scanner_file import open_scanner_file
from dicom_io.write.outputs import AnalysedSlide, build_objects
from dicom_io.write.provenance import Provenance
from dicom_io.write.segmentation import why_no_heat_maps
from models.analysis import analyse
from models.base.errors import NotAssessableError
from models.base.memory import return_freed_memory
from models.base.reasons import ReasonCode
from models.grading.findings import Status
from plugin.cluster.loaded_model import load_model
from plugin.pipeline.assessment import Assessment
from plugin.store.documents import SlideResult


def judge(assessment: Assessment, progress: Callable[[float], None] = lambda done: None) -> SlideResult:
    try:
        return _judge(assessment, progress)
    except NotAssessableError as error:
        return assessment.decline(error.reason)
    finally:
        return_freed_memory()


def _judge(assessment: Assessment, progress: Callable[[float], None]) -> SlideResult:
    choices, identity = assessment.choices, assessment.bundle.manifest.identity
    pyramid = choose_pyramid(assessment.instances)
    source = pyramid.graded.first
    model = load_model(assessment.bundle.folder, identity.id, choices.precision)
    with open_scanner_file(source.path) if source.is_scanner_file else open_pyramid(pyramid) as slide:
        findings, maps = analyse(slide, model, progress, choices.serial_sections)
    if pyramid.is_partial and findings.status == Status.BENIGN:
        raise NotAssessableError(
            ReasonCode.TOO_LITTLE_JUDGED, "the graded level covers only a part of the slide"
        )
    findings = findings.with_warnings([*pyramid.warnings, *filter(None, [why_no_heat_maps(source)])])
    analysed = AnalysedSlide(
        findings, maps, pyramid, Provenance(source, identity), assessment.predecessor, choices.has_picture
    )
    return assessment.write(findings, source, build_objects(analysed), maps, model.device)
