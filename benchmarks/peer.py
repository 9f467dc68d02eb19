"""WSInfer on the same slide, in an environment of its own."""

import sys
import tempfile
from pathlib import Path

from benchmarks.fast_recipe import cold_s
from benchmarks.measuring import PRODUCT, run, say, seconds
from benchmarks.slides import standard_slide
from models.recipe import FAST

_PACKAGES = (
    "wsinfer==0.6.1",
    "torch<2.9",  # WSInfer needs TorchScript, which the newest releases lack
    "torchvision",
    "openslide-python",
    "openslide-bin",
    "zarr<3",
    "tifffile<2025.5",
)


def measure(work: Path) -> None:
    uv, python = PRODUCT.with_name("uv"), work / "peer/bin/python"
    run(uv, "venv", "--allow-existing", "--python", sys.executable, work / "peer")
    run(uv, "pip", "install", "--compile-bytecode", "--python", python, *_PACKAGES)
    script, slide = Path(__file__).with_name("wsinfer_run.py"), standard_slide(work) / "level-0.dcm"
    grid = map(str, (FAST.um_per_px, FAST.window_px, FAST.stride_px))
    with tempfile.TemporaryDirectory() as out:
        time_s = seconds(lambda: run(python, "-P", script, slide, out, *grid))
        (table,) = Path(out).glob("*/*.csv")
        say(f"WSInfer, {len(table.read_text().splitlines()) - 1:,} windows", time_s, "s")
    say("WSInfer over analyze", time_s / cold_s(work), "x", least=3)
