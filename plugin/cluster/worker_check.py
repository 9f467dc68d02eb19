"""These checks run on a worker, which must pass them before it is given work."""

import hashlib
import logging
import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from models.base.errors import GleasonError
from models.base.release import VERSION
from models.bundle import Bundle
from models.networks.runtime import Precision
from plugin.cluster.device import training_device, with_unused_card

_logger = logging.getLogger(__name__)

_PACKAGES = "plugin", "training", "dicom_io", "models"
_DECIDING = (
    "distributed",
    "highdicom",
    "imagecodecs",
    "keras",
    "numpy",
    "openvino",
    "pydicom",
    "tifffile",
)


@dataclass(frozen=True)
class Requirements:
    """What a worker needs for a pool's tasks: the shared folder, and the model in its precision."""

    shared: Path  # where the worker writes
    model: tuple[Path, str] | None = None  # a folder and an identifier; none for training
    precision: Precision = Precision.AUTO

    @classmethod
    def for_model(cls, shared: Path, bundle: Bundle, precision: Precision) -> "Requirements":
        """Return the requirements for assessing slides with this bundle."""
        return cls(shared, (bundle.folder, bundle.manifest.identity.id), precision)


@cache
def software() -> dict[str, str]:
    """Return the versions that decide a result: the libraries', Python's, and a hash of the source."""
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    for path in sorted(path for name in _PACKAGES for path in (root / name).rglob("*.py")):
        digest.update(path.read_bytes())
    versions = {"gleason-node": VERSION} | {name: version(name) for name in _DECIDING}
    return versions | {"Python": "{}.{}".format(*sys.version_info), "source": digest.hexdigest()[:12]}


def examine(
    wanted: dict[str, str] | None, requirements: Requirements, probe: Path | None
) -> tuple[bool, str]:
    """Check this worker's versions and shared folder, and load its model.

    Return whether it is fit, with its device or the cause.
    """
    try:
        for name, installed in software().items():
            if wanted and wanted.get(name) != installed:
                raise GleasonError(f"it has another version: {name} {installed}, not {wanted.get(name)}")
        device = _load(requirements)
    except (GleasonError, OSError) as error:
        _logger.error("This worker is refused: %s", error)
        return False, str(error)
    return take_probe(probe, with_unused_card(device))


def take_probe(probe: Path | None, device: str) -> tuple[bool, str]:
    """Delete a file that the pool has just made, to show that this worker can write to the same folder.

    Return whether it is fit, with its device or the cause.
    """
    if probe:
        try:
            probe.unlink()
        except FileNotFoundError:
            return False, f"its {probe.parent} is not the same folder as here; mount the share"
        except OSError as error:
            return False, f"it cannot write to {probe.parent} ({error.strerror})"
    return True, device


def _load(requirements: Requirements) -> str:
    """Load the required model, and return its device. Without a model, return the device for training."""
    if requirements.model:
        from models.model import load_model  # noqa: PLC0415

        model = load_model(*requirements.model, requirements.precision)
        return model.device
    return training_device()
