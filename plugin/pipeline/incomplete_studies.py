"""`pull` marks each study whose case it has not fetched whole, so that nothing calls that case benign.

The mark is a file beside the slides' folders. `analyze` copies it into each slide's result folder, since a
later run assembles the case from there. `send` refuses the study's slides.
"""

from collections.abc import Sequence
from pathlib import Path

from dicom_io.read.instance import Instance
from models.base.reasons import ReasonCode

MISSING_PART = "a part of the case", ReasonCode.INCOMPLETE.because("pull could not fetch it; run pull again")
_MARK = "incomplete.txt"
_EXPLANATION = (
    "pull has not fetched all of this study's case. The pull that completes it removes this file.\n"
)


def mark_study(out: Path, study_uid: str, is_lacking: bool) -> None:
    """Write or remove a study's mark in the folder that `pull` fetches into."""
    _set(out / f"{study_uid}.{_MARK}", is_lacking)


def is_incomplete(instances: Sequence[Instance]) -> bool:
    """Tell whether a slide lies in a folder in which `pull` has marked its study."""
    pulled_into = {instance.path.resolve().parent.parent for instance in instances}
    name = f"{instances[0].key.study_uid}.{_MARK}"
    # The UID comes from a header, so it is only compared, and never made a path.
    return any(mark.name == name for out in pulled_into for mark in out.glob(f"*.{_MARK}"))


def mark_result(folder: Path, instances: Sequence[Instance]) -> bool:
    """Mark a slide's result folder if its study is marked, or else clear it, and tell which it did."""
    _set(folder / _MARK, is_lacking := is_incomplete(instances))
    return is_lacking


def is_marked(folder: Path) -> bool:
    """Tell whether a slide's result folder says that a part of its case was not fetched."""
    return (folder / _MARK).exists()


def _set(mark: Path, is_lacking: bool) -> None:
    """Write or remove a mark."""
    if is_lacking:
        mark.write_text(_EXPLANATION, "utf-8")
    else:
        mark.unlink(missing_ok=True)
