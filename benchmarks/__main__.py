"""`python -m benchmarks` runs the parts of the benchmark that it is given."""

import os
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from benchmarks.measuring import PROJECT, REPEATS_VARIABLE, Inputs, apart, compile_sources, device, say
from conformance.identity import made_up_identity
from conformance.phantom import as_pyramid, draw_core
from dicom_io.convert.slide_writer import write_slide
from models.base.files import new_folder
from models.bundle import STARTER_BUNDLE
from models.networks.runtime import PROCESSOR, processor_cores
from plugin.config.process import set_up_process


class Part(StrEnum):
    """Each part is a module of this package, with a function `measure`."""

    SLIDE = "slide"
    PAPER_RECIPE = "paper_recipe"
    PRECISION = "precision"
    PEER = "peer"
    RECEIVING = "receiving"
    WORKLIST = "worklist"
    TRAINING = "training"


def main(
    parts: Annotated[list[Part] | None, typer.Argument(show_default="slide paper_recipe")] = None,
    slide: Annotated[
        Path | None,
        Option(exists=True, help="The slide to time: a file or a DICOM folder.", show_default="a drawn core"),
    ] = None,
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
    slide = slide or _drawn_core(work / "core")
    inputs = Inputs(work.absolute(), slide.absolute(), model.absolute(), tissue, peer or [])
    for part in parts or (Part.SLIDE, Part.PAPER_RECIPE):
        import_module(f"benchmarks.{part}").measure(inputs)


def _drawn_core(folder: Path) -> Path:
    """Return the folder of a drawn core of 8 mm in DICOM, which is written the first time."""
    if not folder.exists():
        with new_folder(folder) as draft:
            write_slide(as_pyramid(draw_core(stretch_mm=2)), made_up_identity(folder.name), draft)
    return folder


if __name__ == "__main__":
    typer.run(main)
