"""This part shows how a worker's memory grows with the tissue on a slide."""

from pathlib import Path

from benchmarks.measuring import Inputs, in_worker, peak_mb, say
from benchmarks.slide import tissue_assessed_mm2
from benchmarks.slides import MAIN, TENFOLD, built_slide
from models.bundle import Bundle
from models.model import Model


def measure(inputs: Inputs) -> None:
    """Print a worker's peak memory on the main slide, and on one with ten times its tissue."""
    slides = (built_slide(layout, inputs.core, inputs.work) for layout in (MAIN, TENFOLD))
    found = [in_worker(_assess, slide, inputs.model) for slide in slides]
    for tissue_mm2, memory_mb in found:
        say(f"A worker's peak memory with {tissue_mm2:.0f} mm² of tissue", memory_mb, "MB")
    say("  the second over the first", found[1][1] / found[0][1], "x")


def _assess(slide: Path, bundle: Path) -> tuple[float, float]:
    """Assess a slide, and return its area of tissue and this process's peak memory in MB."""
    return tissue_assessed_mm2(slide, Model.load(Bundle.open(bundle))), peak_mb()
