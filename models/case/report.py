"""The words of a case's report. The text, the PDF and the page all show these."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from models.case.findings import CaseFindings, Summary
from models.case.identity.identifiers import Patient
from models.grading.findings import NOT_LOOKED_FOR, RESEARCH_USE_ONLY, Status, grade_doubt
from models.grading.gleason import GleasonScore

COLUMNS = "Specimen", "Site", "Positive cores", "Gleason", "Grade group", "Pattern 4", "Cancer mm", "Involved"
_NOT_MEASURED = "not measured"


class Caption(NamedTuple):
    """For a list of series."""

    subject: str
    finding: str


class Row(NamedTuple):
    """The cells of COLUMNS."""

    specimen: str
    site: str
    cores: str
    score: str
    grade_group: str
    pattern_4: str
    length: str
    involved: str


@dataclass(frozen=True)
class CaseReport:
    case: CaseFindings
    patient: Patient
    models: str  # that judged its slides

    @property
    def title(self) -> str:
        accession = f" {self.case.accession}" if self.case.accession else ""
        return f"Prostate needle biopsies{accession}{' (partial)' if self.case.is_partial else ''}"

    @property
    def caption(self) -> Caption:
        finding = short_finding(self.case.status, self.case.highest_isup)
        return Caption(self.case.accession or "", f"{finding}, partial" if self.case.is_partial else finding)

    @property
    def patient_line(self) -> str:
        if self.case.has_conflict:
            return "The slides name different patients."
        known = ", ".join(
            filter(None, (person_name(self.patient.name), self.patient.id and f"ID {self.patient.id}"))
        )
        return f"Patient: {known or 'not named'}"

    @property
    def diagnosis(self) -> str:
        case = self.case
        if case.status == Status.BENIGN:
            return "No adenocarcinoma found"
        if case.status == Status.CANCER:
            return f"Adenocarcinoma, {_grade(case.highest_isup, case.highest_gleason_score)}"
        return "No conclusion yet: more slides may come" if case.is_partial else "Not assessed"

    @property
    def rows(self) -> list[Row]:
        return [_row(name, summary) for name, summary in self.summaries]

    @property
    def summaries(self) -> list[tuple[str, Summary]]:
        return [*self.case.specimens.items(), *self.case.without_specimen.items()]

    @property
    def overall(self) -> list[tuple[str, str]]:
        case = self.case
        lines = (
            [("Positive cores", f"{case.positive_cores} of {case.total_cores}")] if case.total_cores else []
        )
        if case.cores_submitted is not None:
            lines.append(("Cores submitted", str(case.cores_submitted)))
        if case.status == Status.CANCER:
            lines += [
                ("Highest grade", _grade(case.highest_isup, case.highest_gleason_score)),
                ("Overall grade", _grade(case.overall_isup, case.overall_gleason_score)),
                ("Pattern 4", _percent(case.pattern_4_percent)),
                ("Pattern 5", _percent(case.pattern_5_percent)),
                ("Cancer mm", _length(case)),
                ("Greatest involvement of a core", _percent(case.greatest_involvement_percent)),
            ]
        return lines

    @property
    def awaited(self) -> list[str]:
        return self.case.awaited or ["More slides may come."] * self.case.is_partial

    @property
    def corrections(self) -> list[str]:
        return [*self.case.corrections, *self._uncorrected()]

    @property
    def notes(self) -> dict[str, list[str]]:
        """By heading."""
        case = self.case
        doubts = ((name, grade_doubt(summary.possible_isup)) for name, summary in self.summaries)
        notes = {
            "Still to come": self.awaited,
            "Slides not assessed": case.not_assessed,
            "Other stains, not graded": case.other_stains,
            "Corrected by a pathologist (rows marked *)": self.corrections,
            "Warnings": [*(f"{name}: {doubt}" for name, doubt in doubts if doubt), *case.warnings],
        }
        return {heading: lines for heading, lines in notes.items() if lines}

    @property
    def closing(self) -> list[str]:
        whose = "What no pathologist has corrected is" if self.case.corrections else "All findings are"
        source = f"{whose} the model's ({self.models})." if self.models else "No slide was judged."
        return [NOT_LOOKED_FOR, source, RESEARCH_USE_ONLY]

    def as_text(self) -> str:
        """A line for each specimen, not a table: an LIS's field seldom has a fixed-width font."""
        blocks = [
            [self.title, self.patient_line],
            [self.diagnosis, *(f"{name}: {value}" for name, value in self.overall)],
            [_sentence(name, summary) for name, summary in self.summaries],
            *([f"{heading}:", *(f"- {line}" for line in lines)] for heading, lines in self.notes.items()),
            self.closing,
        ]
        return (
            "\n\n".join("\n".join(" ".join(line.split()) for line in block) for block in blocks if block)
            + "\n"
        )

    def _uncorrected(self) -> Iterator[str]:
        if found := self.case.uncorrected:
            grade = (
                f", {_grade(found.highest_isup, found.highest_gleason_score)}" if found.highest_isup else ""
            )
            cores = f"{found.positive_cores} of {found.total_cores} cores"
            yield f"The model alone found {cores} positive{grade}."


def short_finding(status: Status, isup: int | None) -> str:
    return f"cancer GG{isup}" if status == Status.CANCER else status.replace("_", " ")


def person_name(dicom_name: str) -> str:
    family, _, rest = next(filter(None, dicom_name.split("=")), "").partition("^")
    return ", ".join(filter(None, (family, " ".join(rest.replace("^", " ").split()))))


def _row(name: str, found: Summary) -> Row:
    start = f"{name}{' *' if found.is_corrected else ''}", found.site or ""
    cores = f"{found.positive_cores} of {found.total_cores}" if found.total_cores else ""
    if found.status != Status.CANCER:
        return Row(
            *start, cores, "benign" if found.status == Status.BENIGN else "not assessed", "", "", "", ""
        )
    return Row(
        *start,
        cores,
        _score(found.highest_gleason_score) or "uncertain",
        str(found.highest_isup),
        _percent(found.pattern_4_percent),
        _length(found),
        _percent(found.involved_percent),
    )


def _sentence(name: str, found: Summary) -> str:
    row = _row(name, found)
    subject = ", ".join(filter(None, (row.specimen, row.site)))
    cores = row.cores and f"{row.cores} cores positive"
    if found.status != Status.CANCER:
        return f"{subject}: {'; '.join(filter(None, (row.score, cores)))}"
    grade = _grade(found.highest_isup, found.highest_gleason_score)
    return (
        f"{subject}: adenocarcinoma, {grade}; {cores or 'no needle cores'}; pattern 4: {row.pattern_4}; "
        f"mm of cancer: {row.length}; involved: {row.involved}"
    )


def _grade(isup: int | None, score: GleasonScore | None) -> str:
    return f"grade group {isup} (Gleason {_score(score) or 'score uncertain'})"


def _score(score: GleasonScore | None) -> str:
    return f"{score}={score.total}" if score else ""


def _percent(percent: int | None) -> str:
    return _NOT_MEASURED if percent is None else f"{percent}%"


def _length(found: Summary) -> str:
    if found.cancer_length_mm is None:
        return _NOT_MEASURED
    tissue = f" of {found.tissue_length_mm:.1f}" if found.tissue_length_mm else ""
    return f"{found.cancer_length_mm:.1f}{tissue}"
