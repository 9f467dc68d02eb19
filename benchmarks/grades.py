"""Whether the faster paths keep the findings of Keras in float32, on real slides."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmarks.measuring import apart, say
from dicom_io.read.scanner_file import open_scanner_file
from models.analysis import Model, analyse
from models.bundle import STARTER_BUNDLE, Bundle
from models.grading.findings import Findings
from models.networks.openvino_runtime import OpenVinoRuntime
from models.networks.runtime import Precision, Runtime, choose_runtime, visible_cards


def measure(folder: Path) -> None:
    paths = sorted(path for path in folder.rglob("*.tif*") if "mask" not in path.name)
    _, reference = apart(_findings, paths, _keras)
    if not (graded := sum(found.isup is not None for found in reference)):
        raise SystemExit(f"{folder} holds no TIFF that can be graded.")
    say("Keras in float32", f"{graded} of {len(paths)} slides are graded")
    for runtime in (partial(choose_runtime, Precision.FLOAT32), _sixteen_bits):
        device, found = apart(_findings, paths, runtime)
        pairs = dict(zip(paths, zip(reference, found, strict=True), strict=True))
        changed = {path: pair for path, pair in pairs.items() if pair[0].isup != pair[1].isup}
        say(device, f"{len(paths) - len(changed)} of {len(paths)} keep their grade")
        moves = (
            (before.cancer_probability or 0) - (after.cancer_probability or 0)
            for before, after in pairs.values()
        )
        say("  Largest change of the cancer probability", f"{max(map(abs, moves)):.3f}")
        for path, pair in changed.items():
            say(
                f"  {path.name}",
                " to ".join(f"ISUP {side.isup} at {side.cancer_probability}" for side in pair),
            )


def _keras() -> Runtime:
    from models.networks.keras_runtime import KerasRuntime  # only in the process that measures it

    return KerasRuntime()


def _sixteen_bits() -> Runtime:
    return choose_runtime() if visible_cards() else OpenVinoRuntime(emulates_bfloat16=True)


def _findings(paths: Sequence[Path], runtime: Callable[[], Runtime]) -> tuple[str, list[Findings]]:
    model = Model.load(Bundle.open(STARTER_BUNDLE), runtime())
    found = []
    for path in paths:
        with open_scanner_file(path) as slide:
            found.append(analyse(slide, model)[0])
    return model.device, found
