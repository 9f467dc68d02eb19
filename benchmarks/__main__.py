"""`python -m benchmarks` runs the parts of the benchmark that it is given."""

import os
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from benchmarks.measuring import (
    PROJECT,
    RELEASE,
    REPEATS_VARIABLE,
    Inputs,
    apart,
    compile_sources,
    device,
    say,
)
from benchmarks.slides import MAIN, built_slide
from models.bundle import STARTER_BUNDLE
from models.networks.runtime import PROCESSOR, processor_cores
from plugin.config.process import set_up_process


class Part(StrEnum):
    """Each part is a module of this package, with a function `measure`."""

    SLIDE = "slide"
    PAPER_RECIPE = "paper_recipe"
    PRECISION = "precision"
    RELEASE = "release"
    MEMORY = "memory"
    WAITS = "waits"
    PEER = "peer"
    RECEIVING = "receiving"
    WORKLIST = "worklist"
    TRAINING = "training"


def main(
    parts: Annotated[list[Part] | None, typer.Argument(show_default="slide paper_recipe")] = None,
    slide: Annotated[
        Path | None,
        Option(exists=True, help="The slide to time: a file or a DICOM folder.", show_default="four cores"),
    ] = None,
    data: Annotated[
        Path,
        Option(help="The slides are built of the real core in its folder whole/, or else of a drawn one."),
    ] = PROJECT.parent / "shared/prostate",
    against: Annotated[str, Option(help="For release: the commit to compare with.")] = RELEASE,
    model: Annotated[Path, Option(help="A model's folder.", show_default="the starter")] = STARTER_BUNDLE,
    tissue: Annotated[
        Path | None, Option(exists=True, help="For precision: a folder of slides.", show_default="the slide")
    ] = None,
    peer: Annotated[list[str] | None, Option(help="Time only this peer.")] = None,
    repeats: Annotated[int, Option(min=1, help="A time is the median of so many runs.")] = 5,
    gpu: Annotated[bool, Option(help="Stop unless a GPU is in use.")] = False,
    work: Annotated[Path, Option(help="Keeps what the parts draw and install.")] = Path("build/benchmarks"),
) -> None:
    """Measure the product on this machine. docs/performance.md explains the parts."""
    os.environ[REPEATS_VARIABLE] = str(repeats)
    compile_sources(PROJECT)
    set_up_process()
    say("Device", f"{(found := apart(device))}; {processor_cores()} processor cores")
    if gpu and found.startswith(PROCESSOR):
        raise SystemExit("No GPU is in use. Install the gpu extra, and check nvidia-smi.")
    work.mkdir(parents=True, exist_ok=True)
    core = min((path for path in data.glob("whole/*.tif*") if "mask" not in path.name), default=None)
    say("Tissue", slide.name if slide else "copies of a real core" if core else "drawn")
    slide = slide or built_slide(MAIN, core, work)
    inputs = Inputs(work.absolute(), slide.absolute(), model.absolute(), tissue, peer or [], core, against)
    for part in parts or (Part.SLIDE, Part.PAPER_RECIPE):
        import_module(f"benchmarks.{part}").measure(inputs)


if __name__ == "__main__":
    typer.run(main)
