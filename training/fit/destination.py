"""Checks on a new bundle's folder and name, made before any time is spent on it."""

from pathlib import Path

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
