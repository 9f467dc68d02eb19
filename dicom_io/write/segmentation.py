"""Writes a heat map as a fractional Segmentation, in the form that slide viewers show."""

import math

import highdicom as hd
import numpy as np
from pydicom import Dataset

from dicom_io.read.instance import Instance
from dicom_io.read.level_files import LevelFiles
from dicom_io.write import codes
from dicom_io.write.geometry import geometry_of, pixel_measures
from dicom_io.write.provenance import Provenance
from models.base.reasons import SlideWarning, WarningCode
from models.grading.findings import RESEARCH_USE_ONLY
from models.grading.heat_maps import CERTAIN, HeatMaps
from models.networks.scores import HEAT_MAP_NAMES
from models.slide.levels import Spacing

_LARGEST_PIXEL_UM = 50
_TILE_PX = 256
_FIRST_SERIES_NUMBER = 9001
_PROPERTIES = dict(zip(HEAT_MAP_NAMES, (codes.ADENOCARCINOMA, *codes.PATTERNS.values()), strict=True))
_COLOURS = dict(
    zip(HEAT_MAP_NAMES, ((220, 30, 30), (40, 170, 70), (245, 150, 0), (110, 40, 190)), strict=True)
)


def why_no_heat_maps(source: Instance) -> SlideWarning | None:
    """Return a warning if the slide's header lacks what heat maps and outlines are placed by."""
    for keyword in ("FrameOfReferenceUID", "ImageOrientationSlide"):
        if not source.header.get(keyword):
            return WarningCode.NO_HEAT_MAPS.saying(
                f"There are no heat maps or outlines: the slide has no {keyword} to place them by."
            )
    return None


def build_segmentation(name: str, heat_maps: HeatMaps, level: LevelFiles, provenance: Provenance) -> Dataset:
    """Build the Segmentation of the heat map with this name, to lie over the graded level."""
    # Viewers need a whole multiple of a level's spacing, and the slide's own origin.
    factor = 2 ** math.floor(math.log2(_LARGEST_PIXEL_UM / level.spacing.coarser_um))
    spacing = Spacing(level.spacing.x_um * factor, level.spacing.y_um * factor)
    width, height = (math.ceil(size / factor) for size in level.first.size_px)
    picture = heat_maps.render(name, spacing, width, height)
    title = name.replace("-", " ").capitalize()
    segmentation = hd.seg.Segmentation(
        source_images=[geometry_of(level.first, level.spacing)],
        pixel_array=picture.astype(np.float32)[None] / CERTAIN,
        segmentation_type=hd.seg.SegmentationTypeValues.FRACTIONAL,
        fractional_type=hd.seg.SegmentationFractionalTypeValues.PROBABILITY,
        max_fractional_value=CERTAIN,
        segment_descriptions=[_describe(name, title, provenance)],
        pixel_measures=pixel_measures(spacing),
        tile_pixel_array=True,
        tile_size=(_TILE_PX, _TILE_PX),
        dimension_organization_type=hd.DimensionOrganizationTypeValues.TILED_FULL,
        omit_empty_frames=False,
        content_label=title.upper().replace(" ", "_"),
        content_description=f"{title} probability. Unverified, research use only.",
        **provenance.new_series(_FIRST_SERIES_NUMBER + HEAT_MAP_NAMES.index(name), f"{title} heat map"),
    )
    segmentation.ImageComments = RESEARCH_USE_ONLY
    provenance.add_identity(segmentation)
    provenance.add_specimen(segmentation)
    return segmentation


def _describe(name: str, title: str, provenance: Provenance) -> hd.seg.SegmentDescription:
    """Return the description of a heat map's one segment."""
    return hd.seg.SegmentDescription(
        segment_number=1,
        segment_label=title,
        segmented_property_category=codes.ABNORMAL_STRUCTURE,
        segmented_property_type=_PROPERTIES[name],
        algorithm_type=hd.seg.SegmentAlgorithmTypeValues.AUTOMATIC,
        algorithm_identification=provenance.algorithm_identification(),
        anatomic_regions=[codes.PROSTATE],
        display_color=hd.color.CIELabColor.from_rgb(*_COLOURS[name]),
    )
