"""Lists the slides, specimens or cases in a folder of results, for a lab's table to be joined to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from dicom_io.read.formats import slide_name
from dicom_io.write.kinds import Kind
from models.base.errors import GleasonError
from models.base.reasons import ReasonCode
from models.case.findings import Summary
from models.case.identity.identifiers import identifier_key, meant
from models.case.identity.labelling import Labelling
from models.case.slides import Role
from models.case.summary import Case, case_findings
from models.grading.findings import Status
from plugin.pipeline.exports.stored_results import StoredResult, without_case
from plugin.pipeline.folder_cases import FolderCase, folder_cases
from plugin.store.documents import OVERVIEW_FILE, RESULT_FILE
from training.data.predictions import ShownSlide, Unit
from training.evaluate.archive.candidates import Candidate, CandidateSlide
from training.evaluate.gallery_pictures import from_files, stored_close_ups


def stored_candidates(out: Path, unit: Unit, labelling: Labelling) -> list[Candidate]:
    """Return each slide, specimen or case in a folder of results, with the names that it may go by."""
    cases = folder_cases(out, labelling)
    unplaced, damaged = without_case(out, cases)
    if not cases and not unplaced:
        raise GleasonError(f"{out} has no slide's folder with a {RESULT_FILE}; give the --out of analyze")
    candidates = [_slide_candidate([stored], labelling) for stored in unplaced]
    candidates += [
        Candidate(folder.name, [], [], None, None, [], None, None, "it is damaged") for folder in damaged
    ]
    for case in cases:
        if unit == Unit.CASE:
            findings, members = case.report.case, StoredResult.all_in(case)
            names = [findings.accession] if findings.accession else []
            candidates.append(
                _candidate(findings.accession or members[0].slide.name, names, members, findings)
            )
        elif unit == Unit.SPECIMEN:
            candidates += _specimens(case, labelling)
        else:
            candidates += [_slide_candidate(scans, labelling) for scans in _scans(StoredResult.all_in(case))]
    return candidates


def _scans(members: Sequence[StoredResult]) -> list[list[StoredResult]]:
    """Group results by physical slide, so that rescans go together."""
    by_slide = defaultdict(list)
    for stored in members:
        if stored.part != Role.LABEL:
            by_slide[stored.slide.slide_key or stored.folder].append(stored)
    return list(by_slide.values())


def _specimens(case: FolderCase, labelling: Labelling) -> Iterator[Candidate]:
    """Yield a candidate for each specimen of a case, and for each slide that has no specimen."""
    findings, members = case.report.case, defaultdict(list)
    for stored in StoredResult.all_in(case):
        members[identifier_key(stored.slide.origin.specimen)].append(stored)
    for name, summary in findings.specimens.items():
        is_whole_name = f"{identifier_key(name)} ".startswith(f"{identifier_key(findings.accession)} ")
        title = name if is_whole_name or not findings.accession else f"{findings.accession}-{name}"
        if slides := members.get(identifier_key(name)):
            yield _candidate(title, [name, title, *filter(None, [summary.site])], slides, summary)
    # Where each specimen is one glass, the LIS may know it by that glass's identifier.
    yield from (_slide_candidate(scans, labelling) for scans in _scans(members[""]))


def _slide_candidate(scans: Sequence[StoredResult], labelling: Labelling) -> Candidate:
    """Make one candidate of all scans of a physical slide."""
    names: list[str] = []
    paths: list[str] = []
    for stored in scans:
        result = stored.result
        stem = result.source_file and slide_name(Path(result.source_file))
        names += filter(
            None, (result.container_id, result.barcode, stem, result.series_uid, stored.folder.name)
        )
        paths += stored.source.paths or filter(None, [result.source_file])
    folders = {
        str(PurePosixPath(path).parent)
        for stored in scans
        if not stored.result.source_file
        for path in stored.source.paths
    }
    bare = [str(PurePosixPath(path).with_suffix("")) for path in paths]
    summary = case_findings(Case([stored.slide for stored in scans], labelling))
    name = scans[0].slide.name
    return _candidate(name, names, scans, summary, [*paths, *bare, *folders])


def _candidate(
    name: str,
    identifiers: Sequence[str],
    members: Sequence[StoredResult],
    summary: Summary,
    paths: Sequence[str] = (),
) -> Candidate:
    """Make a candidate from the summary of some slides, with the reason if it has no finding."""
    counted = [stored for stored in members if stored.part == Role.COUNTED]
    is_other_stain = all(
        stored.part == Role.OTHER_STAIN or stored.result.reason_code == ReasonCode.OTHER_STAIN
        for stored in members
    )
    reasons = [reason.removeprefix(f"{name}: ") for reason in summary.not_assessed]
    return Candidate(
        name,
        identifiers,
        paths,
        next(filter(None, (stored.slide.accession for stored in members)), None),
        next(filter(None, (meant(stored.slide.patient.id) for stored in members)), None),
        [_candidate_slide(stored) for stored in counted],
        summary.highest_isup if counted else None,
        summary.cancer_length_mm,
        "; ".join(reasons) or ("" if counted else "its case counts no H&E slide of it"),
        is_other_stain,
        members[0].folder.name,
        bool(counted) and summary.status == Status.SUSPICIOUS,
    )


def _candidate_slide(stored: StoredResult) -> CandidateSlide:
    """Return a slide's result with its pictures, its model and its scanner."""
    folder = stored.folder
    picture = partial(from_files, folder / OVERVIEW_FILE, folder / Kind.HEAT_MAPS.file_name)
    shown = ShownSlide(stored.slide.name, folder, picture, stored_close_ups(stored.result.foci, folder))
    return CandidateSlide(
        stored.result, shown, stored.result.model, stored.source.scanner, stored.source.fingerprint
    )
