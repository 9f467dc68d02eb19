"""Writes a case's summary and its report. `analyze` and the node both come here."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pydicom import dcmread

from dicom_io.read.instance import Instance
from dicom_io.write.case import pdf
from dicom_io.write.case.summary_sr import build_case_summary
from dicom_io.write.codes import SiteCodes, replace_codes
from dicom_io.write.kinds import Kind
from dicom_io.write.pictures.close_ups import close_up_name
from dicom_io.write.provenance import Provenance, credited
from models.case.identity.identifiers import Patient, identifier_key
from models.case.identity.labelling import Labelling
from models.case.report import CaseReport
from models.case.slides import CaseSlide
from models.case.summary import Case, case_report
from models.grading.findings import Focus
from plugin.store.documents import CaseResult, SlideResult

StoredSlide = tuple[SlideResult, Path]  # with its folder


def write_case_summary(
    slides: Sequence[StoredSlide],
    path: Path,
    codes: SiteCodes,
    earlier: Sequence[Path] = (),
    report: CaseReport | None = None,  # by default, of just these slides
    has_dicom_pdf: bool = True,
) -> CaseResult:
    """Write a case's summary to `path`, and its JSON, text and PDF beside it.

    It needs a slide with a report, or an earlier summary, to take the patient and the study from.
    """
    report = report or case_report(Case([case_slide(slide, Labelling()) for slide in slides]))
    reports = [_read(folder / Kind.REPORT.file_name) for result, folder in slides if result.files]
    predecessors = [_read(summary) for summary in earlier]
    source = max(reports or predecessors, key=lambda instance: _likeness(instance, report))
    provenance = Provenance(
        source, credited(report.case.models or [result.model for result, _ in slides[-1:]]), report.caption
    )
    summary = build_case_summary(report, provenance, reports or predecessors, predecessors)
    document = pdf.case_pdf(report, partial(find_close_up, slides))
    report_path = path.with_name(
        path.name.removesuffix(Kind.CASE_SUMMARY.file_name) + Kind.CASE_REPORT.file_name
    )
    objects = {path: summary} | (
        {report_path: pdf.encapsulated(document, report, provenance, summary)} if has_dicom_pdf else {}
    )
    for object_path, dataset in objects.items():
        replace_codes(dataset, codes)
        dataset.save_as(object_path, enforce_file_format=True)
    report_path.with_suffix(".pdf").write_bytes(document)
    report_path.with_suffix(".txt").write_text(report.as_text(), "utf-8")
    files = tuple(object_path.name for object_path in objects)
    result = CaseResult(**dict(report.case), study_uid=source.key.study_uid, files=files)
    path.with_suffix(".json").write_text(result.model_dump_json(indent=2) + "\n", "utf-8")
    return result


def find_close_up(slides: Sequence[StoredSlide], focus: Focus) -> Path | None:
    """Find the stored picture of a case's focus. Results of earlier releases have none."""
    for result, folder in slides:
        is_its_focus = focus in result.foci  # names alone do not tell a slide's scans apart
        if is_its_focus and (path := folder / close_up_name(focus)).exists():
            return path
    return None


def case_slide(slide: StoredSlide, labelling: Labelling) -> CaseSlide:
    """Return a stored slide as its case sees it. The patient and the header's accession are in its report."""
    result, folder = slide
    patient, accession = Patient(), ""
    if result.files:
        tags = ["SpecificCharacterSet", "PatientID", "PatientName", "AccessionNumber"]
        header = Instance(folder, dcmread(folder / Kind.REPORT.file_name, specific_tags=tags), False)
        patient, accession = _patient(header), header.text("AccessionNumber")
    barcode = result.barcode or result.container_id
    name = result.container_id or result.source_file or folder.name
    origin = labelling.origin(barcode, result.origin) if labelling.is_known(barcode) else result.origin
    return CaseSlide(
        name,
        result,
        origin,
        result.scan,
        patient,
        accession,
        barcode,
        was_named_other_stain=result.origin.is_other_stain,
        model=result.model,
        study_uid=result.study_uid or folder.name,
    )


def _read(path: Path) -> Instance:
    return Instance(path, dcmread(path), False)


def _patient(instance: Instance) -> Patient:
    return Patient(instance.text("PatientID"), instance.text("PatientName"))


def _likeness(instance: Instance, report: CaseReport) -> tuple[bool, bool, bool]:
    """Rank a slide as the source of the summary's patient and study: one that is no stray comes first."""
    patient, accession = _patient(instance), identifier_key(instance.text("AccessionNumber"))
    return (
        patient.id == report.patient.id,
        accession == identifier_key(report.case.accession),
        patient == report.patient,
    )
