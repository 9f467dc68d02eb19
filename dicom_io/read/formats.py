"""Opens a slide, whatever its format. Another format is a module in files/ and a line in _FORMATS."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydicom.misc import is_dicom

from dicom_io.read import previews, scanner_file
from dicom_io.read.faults import unreadable
from dicom_io.read.files import leica, ome_tiff, picture, planes, tiff, ventana
from dicom_io.read.given_scale import rescaled
from dicom_io.read.instance import Instance
from dicom_io.read.pyramid import choose_pyramid, sort_series
from dicom_io.read.scans import OpenedSeries, Scan, open_series
from dicom_io.read.sorting.dicom_files import DicomFiles
from dicom_io.read.specimen import origin_of
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.case.identity.labelling import Labelling
from models.slide.levels import COARSEST_GRADED_UM, Slide, Spacing


@dataclass(frozen=True)
class Format:
    """A format in which a slide is one file.

    `open` takes the file and µm per pixel or None, and gives the finest level first.
    """

    recognises: Callable[[Path], bool]
    open: Callable[[Path, float | None], AbstractContextManager[Slide]]
    companions: Callable[[Path], list[Path]] = lambda path: []  # the files and folders that belong to it


def _refuse_vsi(path: Path, um_per_px: float | None) -> AbstractContextManager[Slide]:
    """Raise for an Olympus VSI, which would otherwise be read as the TIFF of its preview."""
    raise previews.unread_vsi()


# The first that recognises a file reads it.
_FORMATS = (
    Format(lambda path: previews.is_vsi(path, path.name), _refuse_vsi, previews.vsi_companions),
    Format(ome_tiff.is_ome_tiff, ome_tiff.open_ome_tiff, ome_tiff.other_files),
    Format(ventana.is_dp_200, ventana.open_dp_200),
    Format(leica.is_unusual_scn, leica.open_scn),
    Format(planes.has_planes, planes.open_planes),
    Format(tiff.is_other_tiff, tiff.open_tiff),
    Format(scanner_file.is_scanner_file, scanner_file.open_scanner_file, scanner_file.companions_of),
    Format(picture.is_picture, picture.open_picture),
)


@dataclass(frozen=True)
class OpenedSlide:
    """The levels of a slide's latest scan, ready to be read."""

    levels: Slide
    full_resolution: Spacing  # what annotations count their pixels in; it may not be among the levels
    earlier_scans: Sequence[Slide] = ()  # `levels` are those of the latest

    @property
    def extent_um(self) -> tuple[float, float]:
        """Return the slide's width and height."""
        level = self.levels[0]
        return level.width_px * level.spacing.x_um, level.height_px * level.spacing.y_um


def format_of(path: Path) -> Format | None:
    """Return the format that reads this file, or None if none does. DICOM is not among them."""
    return next((known for known in _FORMATS if known.recognises(path)), None)


def slide_name(path: Path) -> str:
    """Return the file's name without its suffix, and without the .ome before that."""
    return path.stem[: -len(".ome")] if path.stem.lower().endswith(".ome") else path.stem


def open_file(path: Path, um_per_px: float | None = None, name: str = "") -> AbstractContextManager[Slide]:
    """Open the levels of a scanner's file or a plain picture, and refuse a mere preview.

    `um_per_px` overrules the file's scale. `name` is the one that the file had, if it was renamed.
    """
    name = name or path.name
    if previews.is_vsi(path, name):
        raise previews.unread_vsi()
    if not (known := format_of(path)):
        raise unreadable(f"{name} is neither a slide nor a picture")
    is_misnamed = previews.is_named_as_scanners_file(name) and _is_plain(path)
    if is_misnamed or previews.is_named_as_preview(name):
        previews.refuse_preview(stated_scale(path), um_per_px)
    return known.open(path, um_per_px)


def stated_scale(path: Path) -> Spacing | None:
    """Return the spacing that a file states for its finest level, or None if it cannot be opened by that."""
    if known := format_of(path):
        with suppress(NotAssessableError), known.open(path, None) as levels:
            return levels[0].spacing
    return None


def _is_plain(path: Path) -> bool:
    """Tell whether a file is a plain picture, or a TIFF in strips of no scanner's format."""
    if scanner_file.is_scanner_file(path):
        return False
    return not page.is_tiled if (page := tiff.first_page(path)) else picture.is_picture(path)


@contextmanager
def open_scans(
    instances: Sequence[Instance], coarsest_um: float = COARSEST_GRADED_UM
) -> Iterator[OpenedSeries]:
    """Open all scans of a DICOM series, or of a scanner's file with its made-up header."""
    series, first = sort_series(instances, coarsest_um), instances[0]
    if first.is_scanner_file:
        with open_file(first.path, first.um_per_px) as levels:
            fine = [level for level in levels if level.spacing.coarser_um <= COARSEST_GRADED_UM]
            yield OpenedSeries([Scan(series.pyramids[0], levels, fine)], series.warnings)
    else:
        with open_series(series) as opened:
            yield opened


@contextmanager
def open_slide(
    instances: Sequence[Instance], coarsest_um: float = COARSEST_GRADED_UM
) -> Iterator[OpenedSlide]:
    """Open a series as one slide, whose levels are those of its latest scan."""
    with open_scans(instances, coarsest_um) as opened:
        levels = opened.scans[0].levels
        stated = (
            instance.spacing for instance in instances if instance.flavour == "VOLUME" and instance.spacing
        )
        finest = min(levels[0].spacing, *stated, key=lambda spacing: spacing.coarser_um)
        yield OpenedSlide(levels, finest, [scan.levels for scan in opened.scans[1:]])


@contextmanager
def open_any_slide(paths: Sequence[Path], um_per_px: float | None = None) -> Iterator[OpenedSlide]:
    """Open the one slide that these files or folders hold, in any format.

    `um_per_px` overrules the slide's scale.
    """
    if not paths[0].is_dir() and not is_dicom(paths[0]):
        with open_file(paths[0], um_per_px) as levels:
            yield OpenedSlide(levels, levels[0].spacing)
        return
    found = DicomFiles.among(paths)
    for path, error in found.damaged.items():
        raise NotAssessableError(error.code, f"{error.detail} ({path.name})")
    if len(found.slides) != 1:
        raise NotAssessableError(
            ReasonCode.SEVERAL_SCANS, f"it holds {len(found.slides)} DICOM slides instead of one"
        )
    (instances,) = found.slides.values()
    with open_slide(rescaled(instances, um_per_px) if um_per_px else instances) as slide:
        yield slide


def open_assessable(
    instances: Sequence[Instance], labelling: Labelling
) -> AbstractContextManager[OpenedSeries]:
    """Open all scans of a slide. Raises NotAssessableError if its header or barcode rules it out."""
    source = choose_pyramid(instances).graded.first
    origin_of(source.header, labelling).require_assessable(source.text("AccessionNumber"))
    return open_scans(instances)
