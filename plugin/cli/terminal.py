"""This module shows progress and findings on the terminal. Text from files is never taken for markup."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TimeElapsedColumn
from rich.table import Column, Table

from models.case.identity.identifiers import natural_order
from models.grading.findings import RESEARCH_USE_ONLY, Findings, Status
from models.grading.wording import doubts, focus_words, gap_words

if TYPE_CHECKING:
    from plugin.pipeline.batch import Batch
    from plugin.pipeline.inspection import Inspection

_STAINS_BY_PIXELS = {"h_and_e": "looks H&E", "doubtful": "doubtful", "other": "not H&E"}

console = Console(markup=False, emoji=False, highlight=False)
errors = Console(markup=False, emoji=False, highlight=False, stderr=True)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, float], None]]:
    """Yield a function that shows a step's title and the fraction of it that is done.

    A terminal gets a bar, and a log file a line for each tenth.
    """
    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    tasks: dict[str, TaskID] = {}
    tenths: dict[str, int] = {}
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:

        def show(title: str, done: float) -> None:
            if title not in tasks:
                tasks[title] = bars.add_task(title, total=1)
            bars.update(tasks[title], completed=done, visible=done < 1)
            if not console.is_terminal and tenths.get(title) != int(10 * done):
                tenths[title] = int(10 * done)
                errors.print(f"{title}: {done:.0%}")

        yield show


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print rows of text under a header."""
    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        table.add_row(*row)
    console.print(table)


def show_refusal(path: Path, cause: str) -> None:
    """Print why a file was refused."""
    console.print(f"Refused {path}: {cause}", soft_wrap=True)


def show_batch(batch: "Batch", out: Path) -> None:
    """Print what `analyze` found for each slide and case, and where it wrote the results."""
    _show_findings(batch.results)
    if devices := {result.device for result in batch.results.values() if result.device}:
        console.print(f"Device: {'; '.join(sorted(devices))}")
    for report in batch.cases:
        case = report.case
        cores = f"; {case.positive_cores} of {case.total_cores} cores positive" if case.total_cores else ""
        cores += f", {case.suspicious_cores} suspicious" * bool(case.suspicious_cores)
        console.print(
            f"Case {case.accession or 'without accession'}: {report.diagnosis}{cores}", soft_wrap=True
        )
    reports = ", and each case a report as PDF and text" if batch.cases else ""
    console.print(f"Each slide has a folder in {out}{reports}", soft_wrap=True)


def show_inspections(slides: "Collection[Inspection]", out: Path) -> None:
    """Print each slide's case, stain, cores and levels as `inspect` found them, with any notes."""
    slides = sorted(slides, key=lambda slide: natural_order(slide.container_id))
    names = "Slide", "Accession", "Specimen", "Block", "Stain", "Cores", "Levels"
    table = Table(*(Column(name, overflow="fold") for name in names), box=box.SIMPLE_HEAD)
    table.pad_edge = table.show_edge = False
    for slide in slides:
        stain = slide.stain or _STAINS_BY_PIXELS.get(slide.stain_by_pixels or "")
        cells = (
            slide.container_id,
            slide.accession,
            slide.specimen,
            slide.block,
            stain,
            slide.cores,
            slide.levels,
        )
        table.add_row(*("-" if cell is None else str(cell) for cell in cells))
    console.print(table)
    for slide in slides:
        for note in filter(None, (slide.reason, *slide.warnings, *slide.notes)):
            console.print(f"{slide.container_id}: {note}", soft_wrap=True)
    console.print(f"Each slide has a folder in {out}. Look at its inspect.png.", soft_wrap=True)


def _length(length_mm: float | None) -> str:
    """Format a length to a tenth of a mm, or as a dash if there is none."""
    return "-" if length_mm is None else f"{length_mm:.1f}"


def _core_notes(findings: Findings) -> Iterator[str]:
    """Say where to look in each suspicious core, and which cancers are discontinuous."""
    for number, core in enumerate(findings.cores, 1):
        if core.status == Status.SUSPICIOUS:
            spots = "; ".join(focus_words(focus) for focus in findings.foci if focus.core == number)
            yield f"{findings.title_of(number)} is suspicious. Look at {spots}."
        elif core.is_discontinuous:
            yield f"{findings.title_of(number)} is {gap_words(core.extent_mm, core.tissue_length_mm)}."


def _show_findings(slides: Mapping[str, Findings]) -> None:
    """Print a table of the slides' findings, and under it their reasons and warnings."""
    numbers = (Column(name, justify="right") for name in ("P(cancer)", "ISUP", "Cancer mm", "Tissue mm"))
    table = Table(
        Column("Slide", overflow="fold"), Column("Status", no_wrap=True), *numbers, box=box.SIMPLE_HEAD
    )
    table.pad_edge = table.show_edge = False
    for name, findings in slides.items():
        cells = []
        if findings.cancer_probability is not None:
            cells = [
                f"{findings.cancer_probability:.3f}",
                f"{findings.isup} ({score})"
                if (score := findings.gleason_score)
                else str(findings.isup or ""),
                _length(findings.cancer_length_mm),
                _length(findings.tissue_length_mm),
            ]
        style = "dark_orange" if findings.status == Status.SUSPICIOUS else None
        table.add_row(name, findings.status.replace("_", " "), *cells, style=style)
    console.print(table)
    for name, findings in slides.items():
        for note in filter(
            None, (findings.reason, doubts(findings), *_core_notes(findings), *findings.warnings)
        ):
            console.print(f"{name}: {note}", soft_wrap=True)
    console.print(RESEARCH_USE_ONLY)
