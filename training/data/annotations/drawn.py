"""This module holds a drawn outline, and reads what the name of its class says of the tissue."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from models.base.arrays import Floats
from models.base.errors import DataError
from training.data.labels import Label

_CLASSES = {
    Label.BENIGN: r"benign|normal|healthy|stroma|negative|immune cells|no[nt]?[- _]?(tumou?r|cancer)",
    Label.CANCER: r"(tumou?r|cancer|(adeno)?carcinoma|malignant|positive)(:.*)?"
    r"|(gleason|pattern|gp?|[ _])*[345]( ?\+ ?[345])?",
    Label.UNKNOWN: r".*\*|ignore|other|necrosis|artefact|artifact|(hg)?pin|asap|exclu(de|sion)|core",
}


@dataclass(frozen=True)
class Drawn:
    """A polygon that someone drew on a slide, with its label and any holes."""

    label: Label
    corners_px: Floats  # x and y at full resolution
    holes_px: list[Floats] = field(default_factory=list)


def label_of(path: Path, *names: str | None) -> Label:
    """Return the label that the first name which is not blank means, or raise DataError.

    No later name stands in for it, since that may say the opposite.
    """
    name = next((name.strip() for name in names if name and name.strip()), "")
    for label, pattern in _CLASSES.items():
        if re.fullmatch(pattern, name.lower()):
            digits = set(re.findall(r"(?<!\d)[345](?!\d)", name))
            return Label(int(digits.pop())) if label == Label.CANCER and len(digits) == 1 else label
    what = f"the class {name!r}" if name else "no class"
    raise DataError(
        f"{path} has an annotation with {what}; use Tumor, Gleason 3 to 5, Benign, Stroma or Ignore*"
    )


def is_class(name: str | None) -> bool:
    """Tell whether a name is that of a known class, such as Tumor or Gleason 4."""
    return any(re.fullmatch(pattern, (name or "").strip().lower()) for pattern in _CLASSES.values())
