"""This module reads a result's folder back without its row in the job store."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from pydicom import Dataset, dcmread
from pydicom.filereader import read_file_meta_info
from pydicom.valuerep import DA, TM

from dicom_io.read.instance import Instance, SlideKey
from dicom_io.read.pyramid import sort_series
from dicom_io.write.kinds import Kind
from plugin.pipeline.slide_inputs import SlideInputs
from plugin.store.documents import RESULT_FILE, CaseResult, SlideResult
from plugin.store.folder.data_folder import DataFolder
from plugin.store.schema import CaseRow, SlideRow

_IDENTITY = "PatientID", "PatientName", "AccessionNumber"


@dataclass(frozen=True)
class StoredResult:
    """A slide's result or a case's summary, as its folder holds it."""

    folder: DataFolder
    name: str
    document: SlideResult | CaseResult
    identity: dict[str, str]
    evidence: frozenset[str]  # the SOP Instance UIDs that its report was made from
    created_at: float  # by the report, since a copy of the folder has other times
    is_complete: bool  # retention, which follows delivery, has taken none of its objects

    @classmethod
    def read(cls, folder: DataFolder, name: str) -> Self | None:
        """Read the result in the folder of this name, or return None if it has no report or is damaged."""
        path = folder.root / name
        document: SlideResult | CaseResult
        try:
            if (path / RESULT_FILE).exists():
                file = path / Kind.REPORT.file_name
                document = SlideResult.model_validate_json((path / RESULT_FILE).read_bytes())
            else:
                file = path / Kind.CASE_SUMMARY.file_name
                document = CaseResult.model_validate_json(file.with_suffix(".json").read_bytes())
            report = dcmread(file)
            present = [path / file_name for file_name in document.files if (path / file_name).exists()]
            for dicom_file in filter(lambda file: file.suffix == ".dcm", present):
                read_file_meta_info(dicom_file)
            identity = {keyword: Instance(file, report, False).text(keyword) for keyword in _IDENTITY}
            created_at = datetime.combine(DA(report.ContentDate), TM(report.ContentTime)).timestamp()
            is_complete = len(present) == len(document.files)
            return cls(folder, name, document, identity, _evidence(report), created_at, is_complete)
        except Exception:  # noqa: BLE001 - pydicom has no one exception for a damaged file
            return None

    @property
    def slide_key(self) -> SlideKey | None:
        """Return the key of the result's slide, or None for a case's summary."""
        if isinstance(self.document, SlideResult):
            return SlideKey(self.document.study_uid or "", self.document.series_uid or "")
        return None

    def sources(self) -> list[Instance]:
        """Return headers that stand for the images that a slide's result was made from."""
        document = self.document
        assert isinstance(document, SlideResult)
        headers = []
        for sop_uid in sorted(self.evidence):
            header = Dataset()
            for keyword, value in self.identity.items():
                setattr(header, keyword, value)
            header.StudyInstanceUID, header.SeriesInstanceUID = document.study_uid, document.series_uid
            header.SOPInstanceUID, header.ContainerIdentifier = sop_uid, document.container_id
            headers.append(header)
        return [Instance(self.folder.root / self.name, header, False) for header in headers]

    def answers(self, slide: SlideRow, inputs: SlideInputs, replacements: set[str]) -> bool:
        """Tell whether this result still holds: nothing that could overturn it has arrived since."""
        document = self.document
        assert isinstance(document, SlideResult)
        if not slide.has_pixels or inputs.lacks_deleted_files:
            return True
        names = {row.path for row in slide.instances if row.path} & replacements
        if any((self.folder.root / name).stat().st_mtime > self.created_at for name in names):
            return False
        for keyword, value in self.identity.items():
            if value not in {instance.text(keyword) for instance in inputs.instances}:
                return False
        if inputs.problem:
            return inputs.problem.code == document.reason_code
        # A report names one scan, so a series with several is always analysed again.
        series = sort_series(inputs.instances)
        graded = {part.sop_uid for pyramid in series.pyramids for part in pyramid.graded.parts}
        is_warned = all(warning.code in document.warning_codes for warning in series.warnings)
        return is_warned and graded == self.evidence

    def summarises(self, case: CaseRow) -> bool:
        """Tell whether this summary was made from just the results that the case has now."""
        reports = (self.folder.root / row.folder / Kind.REPORT.file_name for row in case.slide_results)
        uids = {read_file_meta_info(path).MediaStorageSOPInstanceUID for path in reports if path.exists()}
        return not case.is_under_way and uids == self.evidence


def _evidence(report: Dataset) -> frozenset[str]:
    """Return the SOP Instance UIDs that a report lists as its evidence."""
    studies = (
        *report.get("CurrentRequestedProcedureEvidenceSequence", ()),
        *report.get("PertinentOtherEvidenceSequence", ()),
    )
    return frozenset(
        str(reference.ReferencedSOPInstanceUID)
        for study in studies
        for series in study.ReferencedSeriesSequence
        for reference in series.ReferencedSOPSequence
    )
