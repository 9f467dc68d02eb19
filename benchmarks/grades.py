"""Whether the quicker precisions, or a GPU, keep the findings of the processor in float32, on real slides."""

import csv
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import apart, say
from dicom_io.read.formats import open_file
from models.analysis import Model, analyse
from models.base.errors import NotAssessableError
from models.bundle import STARTER_BUNDLE, Bundle
from models.grading.close_calls import MARGIN
from models.grading.findings import Findings
from models.networks.openvino_runtime import OpenVinoRuntime
from models.networks.runtime import Precision, Runtime, choose_runtime

_Paths = dict[Path, float | None]  # with the size of a pixel, for a file that does not say
_Judged = dict[Path, tuple[Findings, str | None]]  # with the device


def measure(folder: Path) -> None:
    """Its TIFFs, and apart from them the pictures that its fields.csv lists."""
    slides, table = sorted(folder.rglob("*.tif*")), folder / "fields.csv"
    if slides or not table.exists():
        _compare("Slides", {path: None for path in slides if "mask" not in path.name})
    if table.exists():
        rows = csv.DictReader(table.read_text("utf-8-sig").splitlines())
        _compare("Fields", {folder / row["image"]: float(row["um_per_px"]) for row in rows})


def _compare(title: str, paths: _Paths) -> None:
    (exact, exact_s), (quick, quick_s) = (
        apart(_judged, paths, partial(OpenVinoRuntime, Precision.FLOAT32)),
        apart(_judged, paths, _quick_runtime),
    )
    if not exact:
        raise SystemExit(f"{title}: none can be graded.")
    say(f"{title}, on the processor in float32", f"{len(exact)} of {len(paths)} are judged")
    say("Their time in float32, over that with less precision", exact_s / quick_s, "x")
    for device, count in Counter(device for _, device in quick.values()).items():
        say(str(device), f"{count} slides")
    pairs = {path: (exact[path][0], quick[path][0]) for path in exact.keys() & quick.keys()}
    changed = exact.keys() ^ quick.keys() | {
        path for path, pair in pairs.items() if len(set(map(_grades, pair))) > 1
    }
    say(
        "Slides with another status, or a core with another grade",
        f"{len(changed)} {sorted(map(str, changed))}",
    )
    moves = [_move(*pair) for path, pair in pairs.items() if path not in changed and pair[0].cores]
    say("Largest change of a core's probability, in per cent", 100 * max(moves), most=100 * MARGIN)


def _quick_runtime() -> Runtime:
    """As with `auto`, but with int8 even on a processor where that does not pay."""
    if isinstance(runtime := choose_runtime(), OpenVinoRuntime):
        runtime.allows_int8 = True
    return runtime


def _grades(findings: Findings) -> tuple[object, ...]:
    return findings.status, *((core.isup, core.gleason_score) for core in findings.cores)


def _move(before: Findings, after: Findings) -> float:
    """Of cancer, or of a grade."""
    one_side, other_side = (
        np.array([(core.cancer_probability, *core.grade_probabilities) for core in findings.cores])
        for findings in (before, after)
    )
    return float(np.abs(one_side - other_side).max())


def _judged(paths: _Paths, runtime: Callable[[], Runtime]) -> tuple[_Judged, float]:
    """With the time that it took."""
    model, judged, began = Model.load(Bundle.open(STARTER_BUNDLE), runtime()), {}, time.perf_counter()
    for path, um_per_px in paths.items():
        with suppress(NotAssessableError), open_file(path, um_per_px) as slide:
            findings, maps = analyse(slide, model)
            judged[path] = findings, maps.device
    return judged, time.perf_counter() - began
