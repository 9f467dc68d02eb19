"""Whether the faster paths keep the findings of Keras in float32, on real slides."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.measuring import apart, say
from dicom_io.scanner_file import open_scanner_file
from models.analysis import Model, analyse
from models.bundle import STARTER_BUNDLE, Bundle
from models.findings import Findings
from models.runtime import choose_runtime

# On a processor without 16-bit instructions, Keras emulates them.
_POLICIES = None, "mixed_bfloat16", "mixed_float16"


def measure(folder: Path) -> None:
    paths = sorted(path for path in folder.rglob("*.tif*") if "mask" not in path.name)
    _, reference = apart(_findings, paths, "float32")
    for policy in _POLICIES:
        device, found = apart(_findings, paths, policy)
        pairs = dict(zip(paths, zip(reference, found, strict=True), strict=True))
        changed = {path: pair for path, pair in pairs.items() if pair[0].isup != pair[1].isup}
        say(device, f"{len(paths) - len(changed)} of {len(paths)} keep their grade")
        for path, pair in changed.items():
            say(f"  {path.name}", " to ".join(f"ISUP {one.isup} at {one.cancer_probability}" for one in pair))


def _findings(paths: Sequence[Path], policy: str | None) -> tuple[str, list[Findings]]:
    from models.keras_runtime import KerasRuntime

    model = Model.load(
        Bundle.open(STARTER_BUNDLE), KerasRuntime(policy=policy) if policy else choose_runtime()
    )
    found = []
    for path in paths:
        with open_scanner_file(path) as slide:
            found.append(analyse(slide, model)[0])
    return model.device, found
