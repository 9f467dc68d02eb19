"""Writes a folder's results as tables for a spreadsheet, with the slides of earlier runs into it too."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from dicom_io.tables.cells import write_csv
from models.base.files import new_file
from models.case.identity.labelling import Labelling
from models.grading.findings import Focus, Status
from models.grading.wording import focus_words
from plugin.pipeline.exports.stored_results import StoredResult, without_case
from plugin.pipeline.folder_cases import FolderCase, folder_cases

_Cells = Mapping[str, object]
_PLACE = "slide accession specimen block"
_SUMMARY = (
    "status highest_isup highest_gleason_score overall_isup overall_gleason_score pattern_4_percent "
    "positive_cores total_cores cancer_length_mm tissue_length_mm greatest_involvement_percent slides "
    "not_assessed"
)
# Columns that came later stand last, so that the others keep their places.
_MORE = "suspicious_cores cancer_length_with_gaps_mm greatest_involvement_with_gaps_percent is_discontinuous"
_COLUMNS = {
    "slides": f"{_PLACE} level stain patient_id status cancer_probability isup gleason_score possible_isup "
    "positive_cores total_cores levels cancer_length_mm tissue_length_mm part_in_case reason_code reason "
    "warnings scanner model file folder suspicious_cores cancer_length_with_gaps_mm foci software_version",
    "cores": f"{_PLACE} core cancer_probability isup gleason_score possible_isup pattern_4_percent "
    "cancer_length_mm cancer_length_with_gaps_mm tissue_length_mm involved_percent levels folder status "
    "involved_with_gaps_percent is_discontinuous score_by_area foci",
    "specimens": f"accession specimen site patient_id {_SUMMARY} {_MORE}",
    "cases": f"accession patient_id {_SUMMARY} other_stains warnings study_uid {_MORE}",
}
_FIRST_ADDED = dict.fromkeys(_COLUMNS, "suspicious_cores") | {"cores": "status"}


def write_tables(out: Path, labelling: Labelling) -> list[Path]:
    """Write the tables of slides, cores, specimens and cases, and return their paths."""
    cases = folder_cases(out, labelling)
    slides = [stored for case in cases for stored in StoredResult.all_in(case)] + without_case(out, cases)[0]
    slides.sort(key=lambda stored: stored.folder.name)
    # A scanner's file names no study, so only an accession makes a case of it.
    cases = [case for case in cases if case.report.case.accession or not case.stored[0][0].source_file]
    tables = {
        "slides": [_slide_row(stored) for stored in slides],
        "cores": [row for stored in slides for row in _core_rows(stored)],
        "specimens": [row for case in cases for row in _specimen_rows(case)],
        "cases": [_case_row(case) for case in cases],
    }
    paths = []
    for name, rows in tables.items():
        paths.append(path := _free_path(out, name))
        with new_file(path) as draft:
            write_csv(draft, _COLUMNS[name].split(), rows)
    return paths


def _free_path(out: Path, name: str) -> Path:
    """Return the path for a table.

    A lab's own table of that name, or ours with columns added, is left alone.
    """
    path = out / f"{name}.csv"
    if path.exists():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            header, ours = file.readline().strip().split(","), _COLUMNS[name].split()
            if header not in (ours, ours[: ours.index(_FIRST_ADDED[name])]):  # or an earlier release's
                return out / f"{name}.results.csv"
    return path


def _place(stored: StoredResult) -> _Cells:
    """Return the cells that say which slide a row is of."""
    slide = stored.slide
    return {
        **dict(slide.origin),
        "slide": slide.name,
        "accession": slide.accession,
        "folder": stored.folder.name,
    }


def _slide_row(stored: StoredResult) -> _Cells:
    result, cores = stored.result, stored.result.distinct_cores
    statuses = Counter(core.status for core in cores)
    counts = {
        "positive_cores": statuses[Status.CANCER],
        "suspicious_cores": statuses[Status.SUSPICIOUS],
        "total_cores": len(cores),
    }
    return {
        **_cells(result),
        **_place(stored),
        **(counts if cores else {}),
        "patient_id": stored.slide.patient.id,
        "foci": _spots(result.foci),
        "part_in_case": stored.part,
        "scanner": stored.source.scanner,
        "model": f"{result.model.name} {result.model.id}",
        "file": stored.source.paths[0] if stored.source.paths else result.source_file,
    }


def _core_rows(stored: StoredResult) -> Iterator[_Cells]:
    """Yield a row for each core of a slide. A core has a row for each slide that shows it."""
    for number, core in enumerate(stored.result.distinct_cores, 1):
        yield {
            **_cells(core),
            **_place(stored),
            "core": number,
            "pattern_4_percent": core.pattern_4_percent,
            "foci": _spots(
                [
                    focus
                    for focus in stored.result.foci
                    if stored.result.serial_sections or focus.core == number
                ]
            ),
            "levels": stored.result.levels if stored.result.serial_sections else len(core.sections) or None,
        }


def _specimen_rows(case: FolderCase) -> Iterator[_Cells]:
    findings = case.report.case
    for name, summary in findings.specimens.items():
        yield {
            **_cells(summary),
            "pattern_4_percent": summary.reported_pattern_4_percent,
            "accession": findings.accession,
            "specimen": name,
            "patient_id": case.report.patient.id,
        }


def _case_row(case: FolderCase) -> _Cells:
    studies = sorted({result.study_uid or "" for result, _ in case.stored if not result.source_file})
    return {
        **_cells(case.report.case),
        "pattern_4_percent": case.report.case.reported_pattern_4_percent,
        "patient_id": case.report.patient.id,
        "study_uid": _listed(studies),
    }


def _spots(foci: Sequence[Focus]) -> str:
    """Say where the top three foci lie."""
    return "; ".join(map(focus_words, foci[:3]))


def _cells(findings: BaseModel) -> _Cells:
    """Return the findings as cells, spelt as in their JSON."""
    wanted = {column for columns in _COLUMNS.values() for column in columns.split()} - {"foci"}
    values = findings.model_dump(mode="json", include=wanted)
    return {name: _listed(value) if isinstance(value, list) else value for name, value in values.items()}


def _listed(values: Sequence[object]) -> object:
    """Put several values into one cell."""
    return values[0] if len(values) == 1 else "; ".join(map(str, values))
