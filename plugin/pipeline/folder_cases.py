"""The cases of the slides that `analyze` has put into a folder."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from dicom_io.read.instance import Instance
from dicom_io.write.kinds import Kind
from models.base.files import safe_name
from models.base.reasons import Reason, ReasonCode
from models.case.identity.filing import Filing, choose_case
from models.case.identity.identifiers import identifier_key, is_same_accession
from models.case.identity.labelling import Labelling
from models.case.report import CaseReport
from models.case.slides import NAMELESS, CaseSlide, case_accession
from models.case.summary import Case, case_report
from plugin.config.settings import Settings
from plugin.pipeline.case_summary import StoredSlide, case_slide, write_case_summary
from plugin.store.documents import RESULT_FILE, CaseResult, SlideResult

_MAY_BELONG = "a file that may belong here"
_MISFILED = ReasonCode.CONFLICTING_IDENTITY.because("its header puts it into another case")
_Member = tuple[StoredSlide, CaseSlide]


@dataclass(frozen=True)
class FolderCase:
    stored: Sequence[StoredSlide]
    slides: Sequence[CaseSlide]  # in the same order
    report: CaseReport


def folder_cases(out: Path, labelling: Labelling) -> list[FolderCase]:
    """With the slides of earlier runs into this folder, or a late benign slide would make its case benign."""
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
    groups = _grouped(members)
    strays, nameless = _strays(groups), [member for member in members if member[1].is_nameless]
    cases = []
    for group in groups:
        slides = [slide for _, slide in group]
        present = {identifier_key(slide.barcode) for slide in slides}
        misfiled = [
            (stray.name, _MISFILED)
            for stray in strays.get(identifier_key(case_accession(slides)), ())
            if identifier_key(stray.barcode) not in present
        ]
        related = [
            (slide.name, NAMELESS)
            for (result, _), slide in nameless
            if not any(slide is member for member in slides) and _may_belong(result, group)
        ]
        report = case_report(Case(slides, labelling, [*misfiled, *related, *doubts]))
        cases.append(FolderCase([stored for stored, _ in group], slides, report))
    return cases


def summarise_folder(out: Path, sources: Iterable[Instance], settings: Settings) -> list[FolderCase]:
    """Writes the cases that have a slide among `sources`, or whose findings have changed."""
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
    study_uid = min(result.study_uid for result, _ in case.stored if result.study_uid)
    name = safe_name(case.report.case.accession or "", study_uid, "case")
    path = out / f"{name}.{Kind.CASE_SUMMARY.file_name}"
    write_case_summary(case.stored, path, settings.codes, replaced, case.report, has_dicom_pdf=False)
    for outdated in (summary for summary in replaced if summary != path):
        for file in out.glob(f"{outdated.name.partition('.')[0]}.case-*"):
            file.unlink()


def _earlier_summaries(out: Path) -> Iterator[tuple[Path, CaseResult]]:
    for path in sorted(out.glob(f"*.{Kind.CASE_SUMMARY.file_name}")):
        with suppress(ValidationError, OSError):
            yield path, CaseResult.read(path.with_suffix(".json"))


def _grouped(members: Sequence[_Member]) -> list[list[_Member]]:
    groups: list[list[_Member]] = []
    filings: dict[int, list[Filing]] = defaultdict(list)
    near: dict[str, set[int]] = defaultdict(set)  # by study, and by accession
    # Slides that name their patient go first, so that those that do not can find them.
    for member in sorted(members, key=lambda member: not any(member[1].patient)):
        (result, folder), slide = member
        filing = Filing(
            result.study_uid or folder.name, slide.header_accession, slide.origin.accession, slide.patient
        )
        keys = [key for key in (filing.study_uid, filing.accession_key) if key]
        candidates = sorted({number for key in keys for number in near[key]})
        if (number := choose_case(filing, {number: filings[number] for number in candidates})) is None:
            number = len(groups)
            groups.append([])
        groups[number].append(member)
        filings[number].append(filing)
        for key in keys:
            near[key].add(number)
    return groups


def _may_belong(nameless: SlideResult, group: Sequence[_Member]) -> bool:
    """It is of the same rack, or its name holds the accession though it does not fit the pattern."""
    accession = identifier_key(case_accession([slide for _, slide in group]))
    is_of_rack = any(result.study_uid == nameless.study_uid for (result, _), _ in group)
    return bool(accession) and (is_of_rack or f" {accession} " in f" {identifier_key(nameless.barcode)} ")


def _strays(groups: Sequence[Sequence[_Member]]) -> dict[str, list[CaseSlide]]:
    """By the accession that they name, which is not their case's."""
    strays = defaultdict(list)
    for group in groups:
        accession = case_accession([slide for _, slide in group]) or ""
        for _, slide in group:
            if (named := slide.origin.accession) and not is_same_accession(named, accession):
                strays[identifier_key(named)].append(slide)
    return strays
