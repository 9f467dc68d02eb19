"""Chooses from a slide's headers which instances to read, or says why the slide cannot be judged."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from dicom_io.read.instance import Instance
from dicom_io.read.limits import LARGEST_TILE_PX, check_limits
from dicom_io.read.specimen import meant
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.base.warnings import SlideWarning, WarningCode
from models.slide.levels import Spacing, grading_spacing

_PARTIAL = WarningCode.PARTIAL_LEVEL.saying(
    "Another level covers more of the slide than the graded one. Tissue there was not judged."
)
_UNEQUAL_SPACING = WarningCode.UNEQUAL_SPACING.saying(
    "The pixels are not square. If the header is wrong about that, so are the findings."
)


class MissingLevelError(NotAssessableError):
    """The slide lacks something that may yet arrive."""


@dataclass(frozen=True)
class LevelFiles:
    """One level: one instance, or the parts of a concatenation."""

    parts: tuple[Instance, ...]
    spacing: Spacing

    @property
    def first(self) -> Instance:
        return self.parts[0]

    @property
    def is_whole(self) -> bool:
        header = self.first.header
        if "ConcatenationUID" not in header:
            return True
        frames = 0
        for part in self.parts:
            if part.header.ConcatenationFrameOffsetNumber != frames:
                return False
            frames += int(part.header.NumberOfFrames)
        if header.get("DimensionOrganizationType") != "TILED_FULL" and header.get(
            "InConcatenationTotalNumber"
        ):
            return bool(len(self.parts) == header.InConcatenationTotalNumber)
        # Orthanc leaves the total out. Then only a frame for every place shows that none is to come.
        width, height = self.first.size_px
        layers = (header.get("TotalPixelMatrixFocalPlanes") or 1) * (header.get("NumberOfOpticalPaths") or 1)
        return bool(frames == math.ceil(width / header.Columns) * math.ceil(height / header.Rows) * layers)

    @property
    def extent_um(self) -> tuple[float, float]:
        width, height = self.first.size_px
        return width * self.spacing.x_um, height * self.spacing.y_um


@dataclass(frozen=True)
class Pyramid:
    graded: LevelFiles
    coarser: tuple[LevelFiles, ...]  # only those that are known to lie exactly over the graded level
    warnings: tuple[SlideWarning, ...]

    @property
    def is_partial(self) -> bool:
        return any(warning.code == WarningCode.PARTIAL_LEVEL for warning in self.warnings)


def choose_pyramid(instances: Sequence[Instance]) -> Pyramid:
    try:
        return _choose(instances)
    except MissingLevelError as error:
        if any(instance.is_cut_short for instance in instances):
            raise MissingLevelError(ReasonCode.UNREADABLE, "a file ends before its pixel data") from error
        raise
    except NotAssessableError:
        raise
    except Exception as error:  # pydicom parses a value when it is first used, and can fail in any way
        raise NotAssessableError(
            ReasonCode.UNREADABLE, f"the header is incomplete or damaged ({error})"
        ) from error


def _choose(instances: Sequence[Instance]) -> Pyramid:
    if name_different_patients(instances):
        raise NotAssessableError(
            ReasonCode.CONFLICTING_IDENTITY, "the slide's images name different patients"
        )
    if len({instance.sop_uid for instance in instances}) < len(instances):
        raise NotAssessableError(
            ReasonCode.CONFLICTING_FILES, "different files have the same SOP Instance UID"
        )
    volumes = [
        instance for instance in instances if instance.flavour == "VOLUME" and not instance.is_cut_short
    ]
    if not volumes:
        if not all(instance.flavour for instance in instances):
            raise MissingLevelError(ReasonCode.UNREADABLE, "the header has no ImageType")
        raise MissingLevelError(
            ReasonCode.LABEL_ONLY, "there is a label, overview or thumbnail, but no image of the tissue"
        )
    if _differ(volumes, "ContainerIdentifier"):
        raise NotAssessableError(
            ReasonCode.CONFLICTING_IDENTITY, "the series holds images of different slides"
        )
    levels = _levels(volumes)
    if not levels:
        raise MissingLevelError(ReasonCode.UNKNOWN_SCALE, "no level gives its pixel spacing")
    levels = [level for level in levels if level.first.header.SamplesPerPixel == 3]
    if not levels:
        raise MissingLevelError(ReasonCode.GREYSCALE, "grading needs an H&E colour image")

    graded = _graded_level(levels)
    coarser = [level for level in levels if level.spacing.coarser_um > graded.spacing.coarser_um]
    warnings = []
    if not math.isclose(graded.spacing.x_um, graded.spacing.y_um, rel_tol=0.01):
        warnings.append(_UNEQUAL_SPACING)
    if not all(_lies_within(level, graded) for level in levels):
        warnings.append(_PARTIAL)
    aligned = tuple(level for level in coarser if level.is_whole and _lies_over(level, graded))
    return Pyramid(graded, aligned, tuple(warnings))


def finer_levels(instances: Sequence[Instance], graded: LevelFiles) -> Iterator[LevelFiles]:
    """Those that can be read and lie exactly under the graded level, for people to look at."""
    for level in _levels([one for one in instances if one.flavour == "VOLUME" and not one.is_cut_short]):
        if level.spacing.coarser_um < 0.99 * graded.spacing.coarser_um:
            with suppress(NotAssessableError):
                for part in level.parts:
                    check_limits(part, level.spacing)
                if level.first.header.SamplesPerPixel == 3 and level.is_whole and _lies_over(graded, level):
                    yield level


def name_different_patients(instances: Sequence[Instance]) -> bool:
    return are_different_patients([(one.text("PatientID"), one.text("PatientName")) for one in instances])


def are_different_patients(ids_and_names: Sequence[tuple[str, str]]) -> bool:
    """Names are spelt in many ways, so they count only where an ID is lacking."""
    ids, names = {one for one, _ in ids_and_names}, {one for _, one in ids_and_names}
    return len(ids - {""}) > 1 or (not all(map(meant, ids)) and len(names - {""}) > 1)


def _differ(instances: Sequence[Instance], keyword: str) -> bool:
    return len({instance.text(keyword) for instance in instances} - {""}) > 1


def _levels(volumes: Sequence[Instance]) -> list[LevelFiles]:
    """In the order given, which for the node is that of arrival."""
    groups = defaultdict(list)
    for instance in volumes:
        groups[instance.text("ConcatenationUID") or instance.sop_uid].append(instance)
    return [
        LevelFiles(
            tuple(sorted(parts, key=lambda part: part.header.get("ConcatenationFrameOffsetNumber") or 0)),
            spacing,
        )
        for parts in groups.values()
        if (spacing := parts[0].spacing)
    ]


def _graded_level(levels: Sequence[LevelFiles]) -> LevelFiles:
    try:
        spacing = grading_spacing([level.spacing for level in levels])
    except NotAssessableError as error:
        raise MissingLevelError(error.code, error.detail) from error
    twins = [
        level for level in levels if math.isclose(level.spacing.coarser_um, spacing.coarser_um, rel_tol=0.01)
    ]
    # Of a level that was scanned twice the later counts, and of one sent twice the first.
    graded = max(twins, key=lambda level: (level.is_whole, level.first.text("AcquisitionDateTime")))
    if not graded.is_whole:
        raise MissingLevelError(
            ReasonCode.INCOMPLETE,
            "the level to grade comes in several parts, and not all are known to be here",
        )
    is_full = graded.first.text("DimensionOrganizationType") == "TILED_FULL"
    if not all(level is graded or (is_full and _lies_over(level, graded)) for level in twins):
        raise NotAssessableError(
            ReasonCode.SEVERAL_SCANS, "the series holds different images at the resolution to grade"
        )
    for part in graded.parts:
        check_limits(part, graded.spacing)
    return graded


def _lies_over(level: LevelFiles, graded: LevelFiles) -> bool:
    """The same origin and orientation, and the same extent but for rounding or a padding to whole tiles."""
    one, other = level.first, graded.first
    pixel_um = level.spacing.coarser_um
    ratio = level.spacing.x_um / graded.spacing.x_um
    slack_px = max(one.header.Rows, one.header.Columns) if abs(ratio - round(ratio)) < 1e-4 * ratio else 2
    return (
        max(one.header.Rows, one.header.Columns) <= LARGEST_TILE_PX
        and one.orientation == other.orientation
        and math.dist(one.origin_mm, other.origin_mm) * 1000 <= max(pixel_um, 5)
        and all(
            -2 <= (own - wanted) / pixel_um <= slack_px
            for own, wanted in zip(level.extent_um, graded.extent_um, strict=True)
        )
    )


def _lies_within(level: LevelFiles, graded: LevelFiles) -> bool:
    padding_um = level.spacing.coarser_um * max(level.first.header.Rows, level.first.header.Columns)
    return all(
        own <= 1.02 * limit + padding_um for own, limit in zip(level.extent_um, graded.extent_um, strict=True)
    )
