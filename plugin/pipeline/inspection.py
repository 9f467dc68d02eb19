"""Runs `inspect`, which shows what the node understands of each slide without running the networks."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from pydicom import Dataset

from dicom_io.convert.found_slides import find_slides
from dicom_io.read.formats import open_slide, slide_name
from dicom_io.read.given_scale import overruled_scale
from dicom_io.read.instance import Instance
from dicom_io.read.specimen import barcode_of, origin_of
from dicom_io.write.pictures.core_picture import write_core_picture
from models.base.errors import GleasonError, NotAssessableError
from models.base.files import new_file, safe_name
from models.base.reasons import Reason, ReasonCode
from models.case.identity.identifiers import is_same_accession, meant
from models.case.identity.labelling import Labelling
from models.quality.stain import Stain
from models.quality.survey import COARSEST_SURVEYED_UM, Survey, survey
from plugin.config.settings import Settings
from plugin.pipeline.rules import why_skipped

INSPECTION_FILE, PICTURE_FILE = "inspect.json", "inspect.png"
_logger = logging.getLogger(__name__)


class Inspection(BaseModel):
    """What `inspect.json` says of a slide. The counts are None if the slide could not be read."""

    format_version: Literal[1] = 1
    container_id: str
    accession: str | None = None
    specimen: str | None = None
    block: str | None = None
    site: str | None = None
    stain: str | None = None  # as header, barcode or LIS name it
    stain_by_pixels: Stain | None = None
    levels: int | None = None
    cores: int | None = None  # each counted once
    core_lengths_mm: list[float] = []
    reason: str | None = None  # why it would get no grade
    reason_code: ReasonCode | None = None
    warnings: list[str] = []  # of the scale and the tissue
    warning_codes: list[str] = []
    notes: list[str] = []  # on how the site's settings apply to it

    def declined(self, reason: Reason | None) -> "Inspection":
        """Return a copy with the reason why the slide would get no grade, if there is one."""
        return self.model_copy(update={"reason": reason.text, "reason_code": reason.code}) if reason else self


@dataclass(frozen=True)
class Inspections:
    """What one run of `inspect` found."""

    slides: dict[str, Inspection]  # by the name of each slide's folder
    is_all_read: bool


def inspect_files(
    paths: Sequence[Path],
    out: Path,
    um_per_px: float | None,
    settings: Settings,
    progress: Callable[[str, float], None],
    on_refusal: Callable[[Path, str], None],
) -> Inspections:
    """Inspect the slides among these paths, and write a picture and an inspect.json for each."""
    labelling = settings.containers.labelling()
    slides: dict[str, Inspection] = {}
    with find_slides(paths, out, um_per_px) as inputs:
        for path, cause in inputs.refused.items():
            on_refusal(inputs.as_named(path), cause)
        if not inputs.slides and not inputs.damaged:
            raise GleasonError("found no slide and no picture among the inputs")
        for name, instances in inputs.by_folder_name().items():
            progress("Slides", len(slides) / len(inputs.slides))
            slides[name] = _inspect(instances, labelling, settings, out / name)
        progress("Slides", 1)
        for path, error in inputs.damaged.items():
            shown = slide_name(path).encode(errors="replace").decode()
            name = safe_name(shown, ascii(inputs.as_named(path).absolute()), "slide")
            slides[name] = Inspection(container_id=shown).declined(error.reason)
    for name, inspection in slides.items():
        with new_file(out / name / INSPECTION_FILE) as draft:
            draft.write_text(inspection.model_dump_json(indent=2), "utf-8")
    is_all_read = all(slide.cores is not None for slide in slides.values())
    return Inspections(slides, is_all_read and not inputs.refused.keys() & paths)


def _inspect(
    instances: Sequence[Instance], labelling: Labelling, settings: Settings, folder: Path
) -> Inspection:
    """Read one slide's identity, find its cores, and draw them."""
    source = next((instance for instance in instances if instance.text("ContainerIdentifier")), instances[0])
    origin = origin_of(source.header, labelling)
    notes = list(_notes(source.header, labelling))
    if skip := why_skipped(instances, settings.rules):
        notes.append(f"The node would skip it ({skip}).")
    overruled = [*filter(None, (overruled_scale(instance.header) for instance in instances))][:1]
    named = Inspection(
        container_id=source.text("ContainerIdentifier"),
        **origin.model_dump(include={"accession", "specimen", "block", "site", "stain"}),
        warnings=[warning.text for warning in overruled],
        warning_codes=[warning.code for warning in overruled],
        notes=notes,
    )
    try:
        with open_slide(instances, COARSEST_SURVEYED_UM) as slide:
            found = survey(slide.levels, settings.serial_sections)
    except NotAssessableError as error:
        return named.declined(error.reason)
    except Exception as error:  # one slide must never stop the others
        _logger.exception("The inspection failed")
        return named.declined(ReasonCode.ANALYSIS_FAILED.because(f"{type(error).__name__}: {error}"))
    inspection = _with_tissue(named, found, settings.serial_sections).declined(found.reason)
    with new_file(folder / PICTURE_FILE) as draft:
        caption = f"{inspection.container_id}   Cores: {inspection.cores}   Levels: {inspection.levels}"
        write_core_picture(found, caption, draft, settings.serial_sections)
    return inspection


def _with_tissue(named: Inspection, found: Survey, is_one_core: bool) -> Inspection:
    """Add the stain, the levels and the cores that the pixels show."""
    if not (layout := found.layout):
        return named.model_copy(update={"levels": 0, "cores": 0})
    lengths_mm = [round(length_mm, 1) for length_mm in layout.core_lengths_mm]
    if is_one_core:
        lengths_mm = sorted(lengths_mm)[-1:]
    return named.model_copy(
        update={
            "stain_by_pixels": found.stain,
            "levels": layout.levels,
            "cores": len(lengths_mm),
            "core_lengths_mm": lengths_mm,
            "warnings": named.warnings + [warning.text for warning in layout.warnings],
            "warning_codes": named.warning_codes + [warning.code for warning in layout.warnings],
        }
    )


def _notes(header: Dataset, labelling: Labelling) -> Iterator[str]:
    """Yield what the site's pattern and table make of a slide's header, where that is not as it should be."""
    origin, stated = origin_of(header, labelling), meant(header.get("AccessionNumber"))
    if (labelling.pattern or labelling.lines) and not labelling.is_known(barcode_of(header, labelling)):
        yield "Neither the pattern nor the table under [containers] knows this identifier."
    if stated and origin.accession and not is_same_accession(stated, origin.accession):
        yield f"The barcode's accession {origin.accession} contradicts the header's, {stated}."
    if origin.is_other_stain:
        yield f"The stain is named as {origin.stain}, so it would get no grade."
