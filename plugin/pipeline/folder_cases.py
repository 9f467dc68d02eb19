"""Reads and writes the cases of the slides that `analyze` has put into a folder."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from dicom_io.read.instance import Instance
from dicom_io.write.kinds import Kind
from models.base.files import safe_name
from models.base.reasons import Reason, ReasonCode
from models.case.identity.identifiers import identifier_key
from models.case.identity.labelling import Labelling
from models.case.report import CaseReport
from models.case.slides import CaseSlide
from models.case.summary import case_report, cases_among
from plugin.config.settings import Settings
from plugin.pipeline.case_summary import StoredSlide, case_slide, write_case_summary
from plugin.pipeline.incomplete_studies import MISSING_PART, is_marked
from plugin.store.documents import RESULT_FILE, CaseResult, SlideResult

_MAY_BELONG = "a file that may belong here"
_Member = tuple[StoredSlide, CaseSlide]


@dataclass(frozen=True)
class FolderCase:
    """A case in a folder of results: its stored slides and its report."""

    stored: Sequence[StoredSlide]
    slides: Sequence[CaseSlide]  # in the same order
    report: CaseReport


def folder_cases(out: Path, labelling: Labelling) -> list[FolderCase]:
    """Assemble the cases of all results in a folder.

    Earlier runs count too, or a late benign slide would make its case benign.
    """
    members: list[_Member] = []
    doubts: list[tuple[str, Reason]] = []
    for path in sorted(out.glob(f"*/{RESULT_FILE}")):
        try:
            stored = SlideResult.model_validate_json(path.read_bytes()), path.parent
            slide = case_slide(stored, labelling)
        except (ValidationError, OSError):
            doubts.append((_MAY_BELONG, ReasonCode.UNREADABLE.because(f"{path.parent.name} is damaged")))
            continue
        if stored[0].study_uid or slide.accession:
            members.append((stored, slide))
        elif slide.reason:
            doubts.append((_MAY_BELONG, slide.reason))
    cases = []
    for indices, case in cases_among([slide for _, slide in members], labelling, doubts):
        stored_slides = [members[index][0] for index in indices]
        unfetched = [MISSING_PART] if any(is_marked(folder) for _, folder in stored_slides) else []
        report = case_report(replace(case, absent=[*case.absent, *unfetched]))
        cases.append(FolderCase(stored_slides, case.slides, report))
    return cases


def summarise_folder(out: Path, sources: Iterable[Instance], settings: Settings) -> list[FolderCase]:
    """Write the cases that have a slide among `sources`, or whose findings have changed, and return them."""
    is_dicom = {source.key.series_uid: not source.is_scanner_file for source in sources}
    earlier = list(_earlier_summaries(out))
    written = []
    for case in folder_cases(out, settings.containers.labelling()):
        results, findings = [result for result, _ in case.stored], case.report.case
        studies = {result.study_uid for result in results}
        replaced = {
            path: summary
            for path, summary in earlier
            if summary.study_uid in studies
            and identifier_key(summary.accession) in ("", identifier_key(findings.accession))
        }
        # A scanner's file names no study, so only an accession makes a case of it.
        is_new = any(
            is_dicom[series] or findings.accession
            for result in results
            if (series := result.series_uid) in is_dicom
        )
        is_changed = any(summary.not_assessed != findings.not_assessed for summary in replaced.values())
        if (is_new or is_changed) and any(result.files for result in results):
            _write(case, out, list(replaced), settings)
            earlier = [(path, summary) for path, summary in earlier if path not in replaced]
            written.append(case)
    return written


def _write(case: FolderCase, out: Path, replaced: Sequence[Path], settings: Settings) -> None:
    """Write a case's summary, and remove the files of those that it replaces under another name."""
    study_uid = min(result.study_uid for result, _ in case.stored if result.study_uid)
    name = safe_name(case.report.case.accession or "", study_uid, "case")
    path = out / f"{name}.{Kind.CASE_SUMMARY.file_name}"
    write_case_summary(case.stored, path, settings.codes, replaced, case.report, has_dicom_pdf=False)
    for outdated in (summary for summary in replaced if summary != path):
        for file in out.glob(f"{outdated.name.partition('.')[0]}.case-*"):
            file.unlink()


def _earlier_summaries(out: Path) -> Iterator[tuple[Path, CaseResult]]:
    """Yield the summaries that earlier runs left in the folder."""
    for path in sorted(out.glob(f"*.{Kind.CASE_SUMMARY.file_name}")):
        with suppress(ValidationError, OSError):
            yield path, CaseResult.read(path.with_suffix(".json"))
