"""This part times open peers on the same slide, backbone and grid, each in an environment of its own."""

import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import PRODUCT, Inputs, run, say, seconds
from benchmarks.slide import analyze_s
from dicom_io.read.formats import open_any_slide
from models.networks.recipe import FAST
from models.slide.levels import grading_level

_FOR_ALL = "torchvision", "openslide-python", "openslide-bin"
_PEERS = {
    # WSInfer needs TorchScript, which the newest releases of PyTorch lack.
    "WSInfer": ("wsinfer==0.6.1", "torch<2.9", "zarr<3", "tifffile<2025.5"),
    "TIAToolbox": ("tiatoolbox==2.1.3",),
    "LazySlide": ("lazyslide==0.13.0",),
}


def measure(inputs: Inputs) -> None:
    """Print each peer's time, and that of the fastest over the time of `analyze`."""
    if unknown := set(inputs.peers) - set(_PEERS):
        raise SystemExit(f"{min(unknown)} is none of {', '.join(_PEERS)}.")
    fastest_s = min(_peer_s(name, inputs) for name in inputs.peers or _PEERS)
    say("The fastest peer over analyze", fastest_s / analyze_s(inputs), "x")


def _peer_s(name: str, inputs: Inputs) -> float:
    """Install a peer, and return its time for the slide from a cold start."""
    uv, environment = PRODUCT.with_name("uv"), inputs.work / name.lower()
    python = environment / "bin/python"
    if not python.exists():  # one that is there may hold another build of PyTorch, such as one without CUDA
        run(uv, "venv", "--python", sys.executable, environment)
    run(uv, "pip", "install", "--compile-bytecode", "--python", python, *_PEERS[name], *_FOR_ALL)
    script = Path(__file__).with_name("peer_runs") / f"with_{name.lower()}.py"
    slide = min(inputs.slide.iterdir()) if inputs.slide.is_dir() else inputs.slide  # OpenSlide finds the rest
    grid = map(str, _grid(inputs.slide))
    with tempfile.TemporaryDirectory() as out:
        time_s = seconds(lambda: run(python, script, slide, out, *grid))
        patches = int(Path(out, "patches.txt").read_text())
    say(f"{name}, {patches:,} patches", time_s, "s")
    return time_s


def _grid(slide: Path) -> tuple[float, int, int]:
    """Return the pixel size, patch and stride that cover the same tissue as ours.

    A peer may refuse to enlarge, so it takes a coarser slide's own pixels, which is less work.
    """
    with open_any_slide([slide]) as opened:
        um_per_px = max(grading_level(opened.levels).spacing.coarser_um, FAST.um_per_px)
    share = FAST.um_per_px / um_per_px
    return um_per_px, round(share * FAST.window_px), round(share * FAST.stride_px)
