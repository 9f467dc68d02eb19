"""Where a new bundle may go, and what it may take over from an old one."""

from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from models.base.errors import DataError
from models.bundle import BundleName


def check_new_bundle(out: Path, name: str) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise DataError(f"{out} exists already, and a model is never overwritten; name another folder")
    try:
        TypeAdapter(BundleName).validate_python(name)
    except ValidationError:
        raise DataError(
            f"a name has up to 32 ASCII letters, digits, dots or dashes, unlike {name!r}"
        ) from None


def shareable(training: dict[str, Any]) -> dict[str, Any]:
    """Return a manifest's record of its training without the checksum that covered the patients' names."""
    return {
        key: shareable(value) if isinstance(value, dict) else value
        for key, value in training.items()
        if key != "data_sha256"
    }
