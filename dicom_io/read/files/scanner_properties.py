"""OpenSlide tells here what it knows of a scanner's file beside its pixels."""

from collections.abc import Mapping
from pathlib import Path

import openslide


def scanned_corner_px(path: Path) -> tuple[int, int]:
    """Return where the scanned area starts, in formats such as MIRAX and SCN.

    QuPath counts pixels from there.
    """
    properties = _properties(path)
    names = openslide.PROPERTY_NAME_BOUNDS_X, openslide.PROPERTY_NAME_BOUNDS_Y
    left, top = (int(properties.get(name, 0)) for name in names)
    return left, top


def scanner_name(path: Path) -> str:
    """Return the scanner's maker and model, as far as the file names them."""
    properties = _properties(path)
    vendor = properties.get(openslide.PROPERTY_NAME_VENDOR, "").replace("generic-tiff", "")
    devices = "aperio.ScanScope ID", "hamamatsu.Product", "leica.device-model", "ventana.ScannerModel"
    return " ".join(filter(None, (vendor.capitalize(), *map(properties.get, devices))))


def _properties(path: Path) -> Mapping[str, str]:
    """Return OpenSlide's properties of a file, or none if OpenSlide does not open it."""
    try:
        with openslide.OpenSlide(path) as file:
            return dict(file.properties)
    except openslide.OpenSlideError:  # other readers open it, and show the whole of it
        return {}
