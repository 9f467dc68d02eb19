"""This part shows how far `auto` moves the findings from those of the processor in float32.

The yardstick is the same slide mirrored, which shows the same tissue and so ought to get the same findings.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.measuring import Inputs, say
from benchmarks.slide import Scan
from dicom_io.read.formats import open_any_slide
from models.analysis import assess_slide
from models.base.arrays import Rgb
from models.bundle import Bundle
from models.grading.findings import Findings
from models.model import Model
from models.networks.openvino_runtime import OpenVinoRuntime
from models.networks.runtime import Precision
from models.slide.levels import Box, Level, Spacing


@dataclass(frozen=True)
class Mirrored:
    """This is a level with left and right swapped."""

    level: Level
    spacing: Spacing
    width_px: int
    height_px: int

    @classmethod
    def of(cls, level: Level) -> "Mirrored":
        """Return the mirror image of a level."""
        return cls(level, level.spacing, level.width_px, level.height_px)

    def read(self, box: Box) -> Rgb:
        """Return the pixels of a box that lies inside the level."""
        source = Box(self.width_px - box.left - box.width, box.top, box.width, box.height)
        return np.ascontiguousarray(self.level.read(source)[:, ::-1])


def measure(inputs: Inputs) -> None:
    """Print what `auto` changes, and what mirroring changes, on every slide of the tissue."""
    bundle = Bundle.open(inputs.model)
    exact, auto = Model.load(bundle, OpenVinoRuntime(Precision.FLOAT32)), Model.load(bundle)
    plain, rounded, mirrored = [], [], []
    for path in _slides_in(inputs.tissue) if inputs.tissue else [inputs.slide]:
        with open_any_slide([path]) as opened:
            scan, mirror_image = Scan(opened.levels), Scan([Mirrored.of(level) for level in opened.levels])
            plain.append(assess_slide([scan], [], exact).findings)
            rounded.append(assess_slide([scan], [], auto).findings)
            mirrored.append(assess_slide([mirror_image], [], exact).findings)
    _compare(f"auto ({auto.device})", plain, rounded)
    _compare("Mirrored, in float32", plain, mirrored)


def _slides_in(folder: Path) -> Iterator[Path]:
    """Yield a folder's TIFF files, less the masks, and its folders that hold a DICOM slide each."""
    yield from (path for path in sorted(folder.rglob("*.tif*")) if "mask" not in path.name)
    yield from sorted({path.parent for path in folder.rglob("*.dcm")})


def _compare(title: str, before: list[Findings], after: list[Findings]) -> None:
    """Print how many slides changed status or grade, and how far their probabilities moved."""
    pairs = list(zip(before, after, strict=True))
    moves = [largest_move(*pair) for pair in pairs if all(findings.cores for findings in pair)]
    if not moves:
        raise SystemExit("No slide could be assessed.")
    say(title, f"{len(moves)} of {len(pairs)} slides assessed")
    say("  another status", str(sum(one.status != other.status for one, other in pairs)))
    say("  another grade group", str(sum(one.isup != other.isup for one, other in pairs)))
    say("  move of a probability", f"{np.mean(moves):.4f} on average, {max(moves):.4f} at most")


def largest_move(before: Findings, after: Findings) -> float:
    """Return the largest change in a slide's probability of cancer, or in that of a grade group."""
    one, other = ((found.cancer_probability, *(found.grade_probabilities or ())) for found in (before, after))
    return max(abs((first or 0) - (second or 0)) for first, second in zip(one, other, strict=False))
