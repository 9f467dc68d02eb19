"""Leads from a slide's files to a folder of results. `analyze` and the node's workers both come here."""

from collections.abc import Callable

from dicom_io.read.formats import open_assessable
from dicom_io.write.outputs import AnalysedSlide, build_objects
from dicom_io.write.provenance import Provenance
from dicom_io.write.segmentation import why_no_heat_maps
from models.analysis import assess_slide
from models.base.errors import NotAssessableError
from models.base.memory import return_freed_memory
from models.model import using_model
from plugin.pipeline.assessment import Assessment
from plugin.store.documents import SlideResult

_Progress = Callable[[float], None]


def assess_and_write(assessment: Assessment, progress: _Progress = lambda done: None) -> SlideResult:
    """Assess a slide and write its results. One that cannot be assessed gets a result with the reason."""
    try:
        return _assess(assessment, progress)
    except NotAssessableError as error:
        return assessment.decline(error.reason)
    finally:
        return_freed_memory()


def _assess(assessment: Assessment, progress: _Progress) -> SlideResult:
    """Open the slide, have the model assess it, and write its DICOM objects."""
    choices, identity = assessment.choices, assessment.bundle.manifest.identity
    with (
        open_assessable(assessment.instances, choices.labelling) as series,
        using_model(assessment.bundle.folder, identity.id, choices.precision) as model,
    ):
        assessed = assess_slide(series.scans, series.warnings, model, progress, choices.serial_sections)
    if not (maps := assessed.maps):
        assert assessed.findings.reason
        return assessment.decline(assessed.findings.reason)
    pyramid, source = assessed.scan.pyramid, assessed.scan.pyramid.graded.first
    findings = assessed.findings.with_warnings([*filter(None, [why_no_heat_maps(source)])])
    provenance = Provenance(source, identity)
    analysed = AnalysedSlide(
        findings, maps, pyramid, provenance, assessment.predecessors, choices.has_picture
    )
    return assessment.write(findings, source, build_objects(analysed), maps, maps.device)
