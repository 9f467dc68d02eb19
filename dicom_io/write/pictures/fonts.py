"""Finds the font of pictures and PDFs."""

from importlib.util import find_spec
from pathlib import Path


def font_file(is_bold: bool = False) -> Path:
    """Find Matplotlib's font, which has the accents that built-in ones lack, without importing it."""
    spec = find_spec("matplotlib")
    assert spec
    name = "DejaVuSans-Bold.ttf" if is_bold else "DejaVuSans.ttf"
    return Path(spec.origin or "").with_name("mpl-data") / "fonts/ttf" / name
