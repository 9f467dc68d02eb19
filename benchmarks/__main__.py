"""python -m benchmarks [PARTS]"""

from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.measuring import apart, device, say
from models.networks.runtime import processor_cores
from plugin.config.process import set_up_process


class Part(StrEnum):
    FAST_RECIPE = "fast_recipe"
    PAPER_RECIPE = "paper_recipe"
    PEER = "peer"
    RECEIVING = "receiving"
    WORKLIST = "worklist"


def main(
    parts: Annotated[list[Part] | None, typer.Argument(show_default="all")] = None,
    work: Annotated[Path, typer.Option(help="Keeps the slides and the peer.")] = Path("build/benchmarks"),
    gpu: Annotated[bool, typer.Option(help="Both recipes, and only on a GPU.")] = False,
    grades: Annotated[Path | None, typer.Option(help="Instead, compare runtimes on these TIFFs.")] = None,
) -> None:
    set_up_process()
    say("Device", f"{(found := apart(device))}; {processor_cores()} processor cores")
    if gpu and found.startswith("CPU"):
        raise SystemExit("No GPU is in use. Install the gpu extra, and check nvidia-smi.")
    if grades:
        import_module("benchmarks.grades").measure(grades)
        return
    work.mkdir(parents=True, exist_ok=True)
    for part in parts or ([Part.FAST_RECIPE, Part.PAPER_RECIPE] if gpu else Part):
        import_module(f"benchmarks.{part}").measure(work.absolute())


if __name__ == "__main__":
    typer.run(main)
