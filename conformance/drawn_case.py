"""This module draws a case as a lab cuts it, with barcodes and the LIS's table.

It says nothing of accuracy.
"""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom.uid import generate_uid

from conformance.identity import made_up_identity
from conformance.phantom import as_pyramid, draw_small_core, lay_sections
from dicom_io.convert.slide_writer import write_slide
from models.base.arrays import Rgb

BARCODE_PATTERN = r"(?P<accession>[A-Z]+-\d+)-(?P<specimen>[A-Z])(?P<block>\d)-(?P<level>\d)-(?P<stain>\w+)"
_HAEMATOXYLIN, _EOSIN, _DAB = (0.65, 0.70, 0.29), (0.07, 0.99, 0.11), (0.27, 0.57, 0.78)  # Ruifrok 2001


@dataclass(frozen=True)
class DrawnSpecimen:
    """The cores of one jar of a drawn case, and the slides that are cut from them."""

    name: str
    site: str
    cores: Sequence[Sequence[int]]  # for each, the patterns of its stretches
    sections: int = 2  # on each slide
    stains: Sequence[str] = ("HE",)  # one for each slide
    lengths_mm: Sequence[float] = (1.6, 2.2)  # of its first and second core


class DrawnCase:
    """A case of drawn slides, known by their barcodes, that can be scanned into DICOM files."""

    def __init__(self, accession: str, specimens: Sequence[DrawnSpecimen], folder: Path) -> None:
        self.accession, self.study_uid, self._folder = accession, generate_uid(prefix=None), folder
        self.slides = {
            f"{accession}-{specimen.name}1-{level}-{stain}": (specimen, level, stain)
            for specimen in specimens
            for level, stain in enumerate(specimen.stains, 1)
        }

    def pixels(self, barcode: str) -> Rgb:
        """Draw the slide that has this barcode."""
        specimen, level, stain = self.slides[barcode]
        cores = [
            draw_small_core(stretches, 10 * ord(specimen.name) + number, specimen.lengths_mm[number])
            for number, stretches in enumerate(specimen.cores)
        ]
        cores = cores if stain == "HE" else list(map(_immunostained, cores))
        return lay_sections(cores, specimen.sections, seed=level)

    def scan(self, barcode: str, pixels: Rgb | None = None) -> list[Path]:
        """Write a slide as DICOM files and return their paths.

        Each call makes a new series, with no specimen preparation steps. `pixels` replace the drawing.
        """
        identity = made_up_identity(barcode)
        identity.StudyInstanceUID, identity.AccessionNumber = self.study_uid, self.accession
        levels = as_pyramid(self.pixels(barcode) if pixels is None else pixels)
        return write_slide(levels, identity, self._folder / identity.SeriesInstanceUID)

    def write_settings(self, path: Path) -> Path:
        """Write settings that read the case's barcodes, with the LIS's table beside them."""
        with path.with_name("orders.csv").open("w", newline="") as file:
            rows = ((barcode, found.site, len(found.cores)) for barcode, (found, *_) in self.slides.items())
            csv.writer(file).writerows([("Barcode", "Site", "Cores submitted"), *rows])
        path.write_text(f"[containers]\npattern = '{BARCODE_PATTERN}'\ntable = 'orders.csv'\n")
        return path


def _immunostained(pixels: Rgb) -> Rgb:
    """Return the picture with its eosin turned into the brown of DAB."""
    background = pixels[0, 0] + 1.0
    amounts = -np.log((pixels + 1.0) / background) @ np.linalg.pinv([_HAEMATOXYLIN, _EOSIN])
    return np.asarray(
        np.clip(background * np.exp(-amounts @ np.array([_HAEMATOXYLIN, _DAB])) - 1, 0, 255), np.uint8
    )
