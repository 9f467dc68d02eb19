"""The cases of the slides that `analyze` has put into a folder."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from dicom_io.read.instance import Instance
from dicom_io.write.kinds import Kind
from models.base.files import safe_name
from models.base.reasons import ReasonCode
from plugin.config.settings import Settings
from plugin.pipeline.case_summary import write_case_summary
from plugin.store.documents import RESULT_FILE, SlideResult


def summarise_folder(out: Path, sources: Iterable[Instance], settings: Settings) -> None:
    """With the slides of earlier runs into this folder, or a late benign slide would make its case benign."""
    cases, doubts = defaultdict(list), []
    for path in sorted(out.glob(f"*/{RESULT_FILE}")):
        try:
            result = SlideResult.model_validate_json(path.read_bytes())
        except ValidationError:
            doubts.append(ReasonCode.UNREADABLE.because(f"{path.parent.name}/{path.name} is damaged"))
        else:
            cases[result.study_uid].append((result, path.parent))
    doubts += [result.reason for result, _ in cases[None] if result.reason]
    accessions = {
        source.key.study_uid: source.text("AccessionNumber")
        for source in sources
        if not source.is_scanner_file
    }
    for study_uid, accession in accessions.items():
        if any(result.files for result, _ in cases[study_uid]):
            path = out / f"{safe_name(accession, study_uid, 'case')}.{Kind.CASE_SUMMARY.file_name}"
            write_case_summary(
                cases[study_uid],
                path,
                settings.codes,
                path if path.exists() else None,
                [("a file that may belong here", doubt) for doubt in doubts],
            )
