"""From the results of a study's slides to its summary. `analyze` and the node both come here."""

from collections.abc import Sequence
from pathlib import Path

from pydicom import dcmread

from dicom_io.read.instance import Instance
from dicom_io.read.pyramid import name_different_patients
from dicom_io.write.case_report import build_case_report
from dicom_io.write.codes import SiteCodes, replace_codes
from dicom_io.write.kinds import Kind
from dicom_io.write.provenance import Provenance
from models.base.reasons import Reason, ReasonCode
from models.case.summary import CaseSlide, case_findings
from models.grading.findings import not_assessed
from plugin.store.documents import CaseResult, SlideResult


def write_case_summary(
    slides: Sequence[tuple[SlideResult, Path]],
    path: Path,
    codes: SiteCodes,
    earlier: Path | None = None,
    absent: Sequence[tuple[str, Reason]] = (),  # what may belong to the case but has no result, and why
) -> CaseResult:
    """Each slide comes with its folder; one at least has a report. A JSON file goes beside the object."""
    paths = (folder / Kind.REPORT.file_name for result, folder in slides if result.files)
    reports = [Instance(one, dcmread(one), False) for one in paths]
    results = [result for result, _ in slides]
    if name_different_patients(reports):
        conflict = not_assessed(
            ReasonCode.CONFLICTING_IDENTITY.because("the study's slides name different patients")
        )
        parts = [CaseSlide(f"slide {number}", conflict) for number in range(1, len(results) + 1)]
    else:
        parts = [
            CaseSlide(
                one.container_id or f"slide {number}",
                one,
                one.origin.specimen,
                one.origin.block,
                one.origin.glass,
            )
            for number, one in enumerate(results, 1)
        ]
    case = case_findings(parts + [CaseSlide(name, not_assessed(reason)) for name, reason in absent])
    if len(models := {f"{one.model.name} {one.model.id}" for one in results}) > 1:
        case.warnings.append(f"The slides were judged by different models: {', '.join(sorted(models))}.")
    source = max(reports, key=lambda one: bool(one.text("PatientID")))
    provenance = Provenance(source, results[-1].model)
    report = build_case_report(case, provenance, reports, dcmread(earlier) if earlier else None)
    replace_codes(report, codes)
    report.save_as(path, enforce_file_format=True)
    result = CaseResult(**dict(case), study_uid=source.key.study_uid, files=(path.name,))
    path.with_suffix(".json").write_text(result.model_dump_json(indent=2) + "\n", "utf-8")
    return result
