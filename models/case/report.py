"""Puts a case's findings into words. The text, the PDF and the page all show these."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from models.case.cores import CaseCore
from models.case.features import feature_words, not_looked_for
from models.case.findings import CaseFindings, Summary
from models.case.identity.identifiers import Patient
from models.case.slides import Role
from models.grading.core_findings import severity
from models.grading.findings import RESEARCH_USE_ONLY, Status
from models.grading.wording import (
    diagnosis_words,
    extent_words,
    focus_words,
    gap_words,
    grade_doubt,
    group_words,
    length_words,
    score_words,
    share_words,
    short_finding,
)

COLUMNS = "Specimen", "Site", "Finding", "Overall grade", "Pattern 4", "Positive cores", "Cancer"


class Caption(NamedTuple):
    """The subject and the finding that a result has in a PACS's list of series."""

    subject: str
    finding: str


class Row(NamedTuple):
    """A specimen's cells under COLUMNS. A cell is empty where there is nothing to say."""

    specimen: str
    site: str
    finding: str
    grade: str
    pattern_4: str
    cores: str
    length: str


@dataclass(frozen=True)
class CaseReport:
    """A case's findings with its patient, and the parts of its report in words."""

    case: CaseFindings
    patient: Patient
    models: str  # that assessed its slides

    @property
    def title(self) -> str:
        """The report's heading, with the accession."""
        accession = f" {self.case.accession}" if self.case.accession else ""
        return f"Prostate needle biopsies{accession}{' (partial)' if self.case.is_partial else ''}"

    @property
    def caption(self) -> Caption:
        """The accession and the finding, in short."""
        finding = short_finding(self.case.status, self.case.highest_isup)
        return Caption(self.case.accession or "", f"{finding}, partial" if self.case.is_partial else finding)

    @property
    def patient_line(self) -> str:
        """The patient's name and ID, unless the slides disagree on them."""
        if self.case.has_conflict:
            return "The slides name different patients."
        known = ", ".join(
            filter(None, (person_name(self.patient.name), self.patient.id and f"ID {self.patient.id}"))
        )
        return f"Patient: {known or 'not named'}"

    @property
    def diagnosis(self) -> str:
        """The case's finding in one line. A cancer has the grade of its highest core."""
        case = self.case
        if case.status == Status.NOT_ASSESSED and case.is_partial:
            return "No conclusion yet: more slides may come"
        if case.status == Status.NOT_ASSESSED and case.total_cores:
            return "Not assessed in full"
        words = diagnosis_words(case.status, case.highest_isup, case.highest_gleason_score)
        return words if case.overall_isup == case.highest_isup else f"{words} in the worst core"

    @property
    def summaries(self) -> list[tuple[str, Summary]]:
        """Each specimen's name and findings, and then those of the slides whose specimen is not known."""
        return [*self.case.specimens.items(), *self.case.without_specimen.items()]

    @property
    def rows(self) -> list[Row]:
        """The table's row for each of `summaries`."""
        return [_row(name, summary) for name, summary in self.summaries]

    @property
    def overall(self) -> list[tuple[str, str]]:
        """The figures of the whole case, each with its name. What one specimen's row says is not repeated."""
        case, cancers = self.case, [core for core in self.case.flagged_cores if core.isup]
        unassessed = [name for name, row in self.summaries if row.status == Status.NOT_ASSESSED]
        lines = {
            "Positive cores": case.total_cores and f"{case.positive_cores} of {case.total_cores}",
            "Suspicious cores": case.suspicious_cores,
            "Not assessed in full": case.status.is_flagged and ", ".join(unassessed),
            "Cores submitted": case.cores_submitted != case.total_cores and case.cores_submitted,
        }
        if sum(summary.status == Status.CANCER for _, summary in self.summaries) > 1:
            share = case.reported_pattern_4_percent
            lines["Overall grade of all cores"] = group_words(
                case.overall_isup, case.overall_gleason_score
            ) + ("" if share is None else f", pattern 4: {share}%")
        if case.status == Status.CANCER and len(self.summaries) > 1:
            lines["Cancer in all cores"] = _length(case)
        if len(cancers) > 1 and (greatest := case.greatest_involvement_percent):
            with_gaps = case.greatest_involvement_with_gaps_percent
            has_gaps = case.is_discontinuous and with_gaps != greatest
            lines["Greatest involvement of a core"] = (
                f"{greatest}%" + f"; {with_gaps}% with benign gaps" * has_gaps
            )
        return [(name, str(value)) for name, value in lines.items() if value]

    def core_lines(self, specimen: Summary) -> list[str]:
        """Return a line for each positive or suspicious core of a specimen."""
        return [f"{core.title}: {self.core_finding(core, specimen)}" for core in specimen.flagged_cores]

    def core_finding(self, core: CaseCore, specimen: Summary | None = None) -> str:
        """Say what was found in a core, without the figures that its specimen's row has already."""
        if core.status == Status.SUSPICIOUS:
            peers = sum(other.status == Status.SUSPICIOUS for other in self.case.flagged_cores)
            spots = "; ".join(map(focus_words, core.foci))
            return (
                ("suspicious (ASAP, by a pathologist)" if core.is_asap else "suspicious")
                + f", rank {core.rank} of {peers}" * (peers > 1)
                + f". Look at {spots}." * bool(spots)
            )
        is_only_cancer = specimen and sum(bool(other.isup) for other in specimen.flagged_cores) == 1
        is_share_said = is_only_cancer and specimen and specimen.reported_pattern_4_percent is not None
        is_extent_said = specimen and specimen.total_cores == 1
        parts = (
            "positive"
            if is_only_cancer and not core.is_corrected
            else group_words(core.isup, core.gleason_score),
            None if is_share_said else share_words(core),
            None if is_extent_said or (core.is_corrected and not core.is_measured) else extent_words(core),
            "as corrected" if core.is_corrected else None,
        )
        return " ".join(
            filter(None, ("; ".join(filter(None, parts)) + ".", grade_doubt(core.isup, core.possible_isup)))
        )

    @property
    def cores_to_show(self) -> list[tuple[str, CaseCore]]:
        """Each flagged core with its specimen's name: the worst, then the suspicious, then the others."""
        cores = [(name, core) for name, summary in self.summaries for core in summary.flagged_cores]
        cores.sort(key=lambda pair: severity(pair[1]), reverse=True)
        return cores[:1] + sorted(cores[1:], key=lambda pair: pair[1].status == Status.CANCER)

    @property
    def entered(self) -> list[str]:
        """A line for each feature that a pathologist has found present or absent."""
        words = feature_words(self.case.pathologist_findings)
        return [f"{feature.label}: {places}" for feature, places in words.items()]

    @property
    def awaited(self) -> list[str]:
        """The slides that are still to come."""
        return self.case.awaited or ["More slides may come."] * self.case.is_partial

    @property
    def corrections(self) -> list[str]:
        """Each correction by a pathologist, and what the model alone had found."""
        return [*self.case.corrections, *self._uncorrected()]

    @property
    def notes(self) -> dict[str, list[str]]:
        """The lines under the table, by their headings."""
        case = self.case
        notes = {
            "Entered by a pathologist": self.entered,
            "Still to come": self.awaited,
            "Slides not assessed": case.not_assessed,
            "Other stains, not graded": case.other_stains,
            "Corrected by a pathologist (rows marked *)": self.corrections,
            "Warnings": case.warnings,
        }
        return {heading: lines for heading, lines in notes.items() if lines}

    @property
    def closing(self) -> list[str]:
        """The last lines: what was not looked for, which model found what, and that nothing is signed."""
        slides_by_model = defaultdict(list)
        for slide in self.case.slide_list:
            if slide.model and slide.part == Role.COUNTED:
                slides_by_model[slide.model].append(slide.name)
        whose = "What no pathologist has corrected is" if self.case.corrections else "All findings are"
        if len(slides_by_model) > 1:
            each = "; ".join(f"{model} for {', '.join(names)}" for model, names in slides_by_model.items())
            source = f"{whose} a model's: {each}."
        elif models := next(iter(slides_by_model), self.models):
            source = f"{whose} the model's ({models})."
        else:
            source = "No slide was assessed."
        return list(filter(None, (not_looked_for(self.case.pathologist_findings), source, RESEARCH_USE_ONLY)))

    def as_text(self) -> str:
        """Write the report in lines, not as a table: an LIS's field seldom has a fixed-width font."""
        specimens = (
            (_sentence(name, summary), *(f"- {line}" for line in self.core_lines(summary)))
            for name, summary in self.summaries
        )
        blocks = [
            [self.title, self.patient_line],
            [self.diagnosis, *(f"{name}: {value}" for name, value in self.overall)],
            [line for lines in specimens for line in lines],
            *([f"{heading}:", *(f"- {line}" for line in lines)] for heading, lines in self.notes.items()),
            self.closing,
        ]
        return (
            "\n\n".join("\n".join(" ".join(line.split()) for line in block) for block in blocks if block)
            + "\n"
        )

    def _uncorrected(self) -> Iterator[str]:
        """Say what the model found, if a pathologist has changed something."""
        if found := self.case.uncorrected:
            grade = f", {group_words(found.highest_isup, found.highest_gleason_score)}" * bool(
                found.highest_isup
            )
            suspicious = f", and {found.suspicious_cores} suspicious" * bool(found.suspicious_cores)
            cores = f"{found.positive_cores} of {found.total_cores} cores"
            yield f"The model alone found {cores} positive{grade}{suspicious}."


def person_name(dicom_name: str) -> str:
    """Write a DICOM person's name as "Family, Given"."""
    family, _, rest = next(filter(None, dicom_name.split("=")), "").partition("^")
    return ", ".join(filter(None, (family, " ".join(rest.replace("^", " ").split()))))


def _row(name: str, found: Summary) -> Row:
    """Fill a specimen's row. Its grade is the overall one, which is what its share of pattern 4 goes with."""
    is_cancer, share = found.status == Status.CANCER, found.reported_pattern_4_percent
    score = score_words(found.overall_gleason_score)
    suspicious = f", {found.suspicious_cores} suspicious" * bool(found.suspicious_cores)
    return Row(
        f"{name}{' *' if found.is_corrected else ''}",
        found.site or "",
        "adenocarcinoma" if is_cancer else found.status.replace("_", " "),
        f"group {found.overall_isup}{score and f' ({score})'}" if is_cancer else "",
        "" if share is None else f"{share}%",
        f"{found.positive_cores} of {found.total_cores}{suspicious}" if found.total_cores else "",
        _length(found) if is_cancer else "",
    )


def _sentence(name: str, found: Summary) -> str:
    """Write a specimen's row as one line of text."""
    row = _row(name, found)
    subject, finding = ", ".join(filter(None, (row.specimen, row.site))), row.finding
    cores = f"{found.total_cores} core{'s' * (found.total_cores > 1)}" if found.total_cores else ""
    if found.status == Status.CANCER:
        overall = "overall " * (sum(bool(core.isup) for core in found.flagged_cores) > 1)
        finding += f", {overall}{group_words(found.overall_isup, found.overall_gleason_score)}"
        cores = f"{found.positive_cores} of {cores} positive" if cores else "no needle cores"
        cores += f", {found.suspicious_cores} suspicious" * bool(found.suspicious_cores)
    elif found.suspicious_cores:
        cores = f"{found.suspicious_cores} of {cores}"
    parts = finding, row.pattern_4 and f"pattern 4: {row.pattern_4}", cores, row.length
    return f"{subject}: {'; '.join(filter(None, parts))}"


def _length(found: Summary) -> str:
    """Say how much of a specimen or case is cancer, with both lengths if it is discontinuous."""
    if found.cancer_length_mm is None:
        return "length not measured"
    length = length_words(found.cancer_length_mm, found.tissue_length_mm)
    if found.is_discontinuous and found.cancer_length_with_gaps_mm:
        return f"{length}, {gap_words(found.cancer_length_with_gaps_mm, found.tissue_length_mm)}"
    return length
