"""Writes a heat map as a fractional Segmentation, in the form that slide viewers show."""

import math
from functools import cache

import highdicom as hd
import numpy as np
from pydicom import Dataset

from dicom_io.read.instance import Instance
from dicom_io.read.level_files import LevelFiles
from dicom_io.write import codes
from dicom_io.write.geometry import geometry_of, pixel_measures
from dicom_io.write.provenance import Provenance
from dicom_io.write.stored_heat_maps import region_file_name
from models.base.arrays import Ints
from models.base.reasons import SlideWarning, WarningCode
from models.grading.findings import RESEARCH_USE_ONLY
from models.grading.heat_maps import CERTAIN, HeatMaps
from models.networks.scores import HEAT_MAP_NAMES
from models.slide.levels import Box, Spacing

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


def build_segmentations(heat_maps: HeatMaps, level: LevelFiles, provenance: Provenance) -> dict[str, Dataset]:
    """Build a Segmentation for each heat map and each scanned region, by their files' names.

    Viewers lay one over its image's corner whatever origin it states, so it covers just that image.
    The region with the most cancer comes first.
    """

    @cache
    def whole(name: str, spacing: Spacing) -> Ints:
        """Draw a heat map of all regions together."""
        width, height = np.ceil(np.divide(level.extent_um, (spacing.x_um, spacing.y_um))).astype(int).tolist()
        return heat_maps.render(name, spacing, width + 2, height + 2)  # with room for rounding

    def picture(name: str, region: LevelFiles) -> Ints:
        """Cut one region out of a heat map."""
        spacing, (left_um, top_um) = _spacing_over(region), region.corner_um(level) or (0, 0)
        factor = round(spacing.x_um / region.spacing.x_um)
        width, height = (math.ceil(size / factor) for size in region.first.size_px)
        box = Box(round(left_um / spacing.x_um), round(top_um / spacing.y_um), width, height)
        return whole(name, spacing)[box.slices]

    def cancer_in(region: LevelFiles) -> tuple[float, int]:
        """Return the area in which cancer is likelier than not, and the highest probability."""
        heat = picture(HEAT_MAP_NAMES[0], region)
        return float((heat > CERTAIN / 2).sum() * _spacing_over(region).x_um ** 2), int(heat.max())

    objects = {}
    for number, region in enumerate(sorted(level.regions or [level], key=cancer_in, reverse=True), 1):
        source = geometry_of(region.first, region.spacing)
        source.setdefault("FrameOfReferenceUID", level.first.header.FrameOfReferenceUID)
        for name in HEAT_MAP_NAMES:
            place = f", region {number}" if level.regions else ""
            objects[region_file_name(name, number)] = _segmentation(
                name, place, picture(name, region), _spacing_over(region), source, provenance
            )
    return objects


def _spacing_over(level: LevelFiles) -> Spacing:
    """Return the spacing of a level's heat maps. Viewers need a whole multiple of the level's own."""
    factor = 2 ** math.floor(math.log2(_LARGEST_PIXEL_UM / level.spacing.coarser_um))
    return Spacing(level.spacing.x_um * factor, level.spacing.y_um * factor)


def _segmentation(
    name: str, place: str, picture: Ints, spacing: Spacing, source: Dataset, provenance: Provenance
) -> Dataset:
    """Build the Segmentation that lays one picture over a source image. `place` names its region."""
    title = name.replace("-", " ").capitalize()
    segmentation = hd.seg.Segmentation(
        source_images=[source],
        pixel_array=picture.astype(np.float32)[None] / CERTAIN,
        segmentation_type=hd.seg.SegmentationTypeValues.FRACTIONAL,
        fractional_type=hd.seg.SegmentationFractionalTypeValues.PROBABILITY,
        max_fractional_value=CERTAIN,
        segment_descriptions=[_describe(name, title + place, provenance)],
        pixel_measures=pixel_measures(spacing),
        tile_pixel_array=True,
        tile_size=(_TILE_PX, _TILE_PX),
        dimension_organization_type=hd.DimensionOrganizationTypeValues.TILED_FULL,
        omit_empty_frames=False,
        content_label=title.upper().replace(" ", "_"),
        content_description=f"{title} probability. Unverified, research use only.",
        **provenance.new_series(
            _FIRST_SERIES_NUMBER + HEAT_MAP_NAMES.index(name), f"{title} heat map{place}"
        ),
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
