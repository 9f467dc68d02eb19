"""Leads from a slide's files to a folder of results. `analyze` and the node's workers both come here."""

from collections.abc import Callable
from contextlib import suppress

from dicom_io.read.formats import open_assessable, open_slide
from dicom_io.read.specimen import origin_of
from dicom_io.write.outputs import AnalysedSlide, build_objects
from dicom_io.write.provenance import Provenance
from dicom_io.write.segmentation import why_no_heat_maps
from models.analysis import assess_slide
from models.base.errors import NotAssessableError
from models.base.memory import return_freed_memory
from models.base.reasons import ReasonCode, WarningCode
from models.case.identity.stain_names import is_well_known_stain
from models.model import using_model
from models.quality.stain import Stain
from models.quality.survey import COARSEST_SURVEYED_UM, survey
from plugin.pipeline.assessment import Assessment
from plugin.store.documents import SlideResult

_Progress = Callable[[float], None]
_MISNAMED = WarningCode.UNFAMILIAR_STAIN.saying(
    "Unfamiliar name of a stain. If the slide is H&E, rename it or add that name to he_names."
)


def assess_and_write(assessment: Assessment, progress: _Progress = lambda done: None) -> SlideResult:
    """Assess a slide and write its results. One that cannot be assessed gets a result with the reason."""
    try:
        return _assess(assessment, progress)
    except NotAssessableError as error:
        if error.code == ReasonCode.OTHER_STAIN and _may_be_misnamed_h_and_e(assessment):
            return assessment.decline(error.reason.noting("its colours may be H&E's"), [_MISNAMED])
        return assessment.decline(error.reason)
    finally:
        return_freed_memory()


def _may_be_misnamed_h_and_e(assessment: Assessment) -> bool:
    """Tell whether only an unknown word, such as "recut" in a barcode, says that a slide is not H&E."""
    origins = (origin_of(one.header, assessment.choices.labelling) for one in assessment.instances)
    if any(is_well_known_stain(origin.stain) for origin in origins):
        return False
    with suppress(NotAssessableError), open_slide(assessment.instances, COARSEST_SURVEYED_UM) as slide:
        return survey(slide.levels).stain != Stain.OTHER
    return True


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
