"""A series' instances are sorted into pyramids here by their headers, or refused with the reason."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from dicom_io.read.faults import unreadable_on_failure
from dicom_io.read.given_scale import overruled_scale
from dicom_io.read.instance import SIDE_PICTURES, Instance
from dicom_io.read.level_files import LevelFiles
from dicom_io.read.limits import LONGEST_SIDE_MM, check_limits
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode, SlideWarning, WarningCode
from models.case.identity.identifiers import Patient, are_different_patients
from models.slide.levels import COARSEST_GRADED_UM, grading_spacing

PARTIAL = WarningCode.PARTIAL_LEVEL.saying(
    "Another level covers more of the slide than the graded one. Tissue there was not assessed."
)
_UNEQUAL_SPACING = WarningCode.UNEQUAL_SPACING.saying(
    "The pixels are not square. If the header is wrong about that, so are the findings."
)


class MissingLevelError(NotAssessableError):
    """The slide lacks something that may yet arrive."""


@dataclass(frozen=True)
class Pyramid:
    """The level to grade and the coarser ones, of one scan of one region.

    Focal planes that are instances of their own make a pyramid each.
    """

    graded: LevelFiles
    coarser: tuple[LevelFiles, ...]  # only those that are known to be of its scan, and to lie exactly over it


@dataclass(frozen=True)
class Series:
    """The instances of one slide, sorted into pyramids."""

    pyramids: tuple[Pyramid, ...]  # the latest first
    unpaired: tuple[LevelFiles, ...]  # coarse levels that lie over a graded one, but may be of another scan
    warnings: tuple[SlideWarning, ...]


def choose_pyramid(instances: Sequence[Instance]) -> Pyramid:
    """Return the latest pyramid of a series. Other regions and earlier scans are left out."""
    return sort_series(instances).pyramids[0]


def sort_series(instances: Sequence[Instance], coarsest_um: float = COARSEST_GRADED_UM) -> Series:
    """Sort a slide's instances into pyramids, or raise with the reason why it cannot be assessed.

    The error is a MissingLevelError if a later file could put it right.
    """
    try:
        # pydicom parses a value when it is first used, and can fail in any way.
        with unreadable_on_failure("the header is incomplete or damaged"):
            return _sort(instances, coarsest_um)
    except MissingLevelError as error:
        if any(instance.is_cut_short for instance in instances):
            raise MissingLevelError(ReasonCode.UNREADABLE, "a file ends before its pixel data") from error
        raise


def finer_levels(instances: Sequence[Instance], graded: LevelFiles) -> Iterator[LevelFiles]:
    """Yield the finer levels of the graded level's scan, for people to look at.

    Only those are yielded that can be read and cover the same area.
    """
    for level in _levels(instances):
        is_finer = level.spacing.coarser_um < 0.99 * graded.spacing.coarser_um
        if is_finer and not _is_other_scan(level, graded, _levels(instances)):
            with suppress(NotAssessableError):
                for part in level.parts:
                    check_limits(part, level.spacing)
                if level.first.header.SamplesPerPixel == 3 and level.is_whole and graded.lies_over(level):
                    yield level


def name_different_patients(instances: Sequence[Instance]) -> bool:
    """Tell whether the instances' headers name more than one patient."""
    return are_different_patients(
        Patient(image.text("PatientID"), image.text("PatientName")) for image in instances
    )


def _sort(instances: Sequence[Instance], coarsest_um: float) -> Series:
    """Choose the levels to grade, pair them with coarser ones, and warn of what they do not cover."""
    levels = _colour_levels(instances)
    candidates = _levels_to_grade(levels, coarsest_um)
    graded = [level for level in candidates if level.is_whole]
    if not graded:
        raise MissingLevelError(
            ReasonCode.INCOMPLETE,
            "the level to grade comes in several parts, and not all are known to be here",
        )
    for level in graded:
        for part in level.parts:
            check_limits(part, level.spacing)
    graded.sort(key=lambda level: level.first.text("AcquisitionDateTime"), reverse=True)
    others = [level for level in levels if level not in candidates]
    pyramids = tuple(Pyramid(level, _paired(level, graded, others)) for level in graded)
    paired = {level for pyramid in pyramids for level in pyramid.coarser}
    unpaired = [
        level for level in others if level not in paired and any(_is_coarser(level, fine) for fine in graded)
    ]

    warnings = [*filter(None, [overruled_scale(graded[0].first.header)])]
    if not all(math.isclose(level.spacing.x_um, level.spacing.y_um, rel_tol=0.01) for level in graded):
        warnings.append(_UNEQUAL_SPACING)
    images = (instance for instance in instances if instance.flavour not in SIDE_PICTURES)
    if (
        len(graded) < len(candidates)
        or any(image.is_cut_short or image.flavour != "VOLUME" or not image.spacing for image in images)
        or not all(any(map(level.lies_within, graded)) for level in others)
    ):
        warnings.append(PARTIAL)
    return Series(pyramids, tuple(unpaired), tuple(warnings))


def _colour_levels(instances: Sequence[Instance]) -> list[LevelFiles]:
    """Return the series' colour levels without copies. Raise if it has none, or its files conflict."""
    if name_different_patients(instances):
        raise NotAssessableError(
            ReasonCode.CONFLICTING_IDENTITY, "the slide's images name different patients"
        )
    if len({instance.sop_uid for instance in instances}) < len(instances):
        raise NotAssessableError(
            ReasonCode.CONFLICTING_FILES, "different files have the same SOP Instance UID"
        )
    if not (volumes := _volumes(instances)):
        if not all(instance.flavour for instance in instances):
            raise MissingLevelError(ReasonCode.UNREADABLE, "the header has no ImageType")
        raise MissingLevelError(
            ReasonCode.LABEL_ONLY, "there is a label, overview or thumbnail, but no image of the tissue"
        )
    if len({volume.text("ContainerIdentifier") for volume in volumes} - {""}) > 1:
        raise NotAssessableError(
            ReasonCode.CONFLICTING_IDENTITY, "the series holds images of different slides"
        )
    if not (levels := _levels(instances)):
        raise MissingLevelError(ReasonCode.UNKNOWN_SCALE, "no level gives its pixel spacing")
    distinct: list[LevelFiles] = []
    for level in levels:
        if level.first.header.SamplesPerPixel == 3 and not any(_is_copy(level, known) for known in distinct):
            distinct.append(level)
    if not distinct:
        raise MissingLevelError(ReasonCode.GREYSCALE, "grading needs an H&E colour image")
    return distinct


def _volumes(instances: Sequence[Instance]) -> list[Instance]:
    """Return the images of tissue whose headers are whole."""
    return [instance for instance in instances if instance.flavour == "VOLUME" and not instance.is_cut_short]


def _levels(instances: Sequence[Instance]) -> list[LevelFiles]:
    """Group the images that state their spacing into levels, in the order given."""
    groups = defaultdict(list)
    for instance in _volumes(instances):
        groups[instance.text("ConcatenationUID") or instance.sop_uid].append(instance)
    for parts in groups.values():
        parts.sort(key=lambda part: part.header.get("ConcatenationFrameOffsetNumber") or 0)
    return [LevelFiles(tuple(parts), spacing) for parts in groups.values() if (spacing := parts[0].spacing)]


def _is_copy(level: LevelFiles, known: LevelFiles) -> bool:
    """Tell whether a level is a known one that was sent again under new UIDs."""
    if not (
        level.spacing == known.spacing
        and level.first.acquisition == known.first.acquisition
        and level.lies_over(known)
        and len(level.parts) == len(known.parts)
    ):
        return False
    from dicom_io.read.frames import have_same_frames  # noqa: PLC0415 - 27 MB, which the listener seldom needs

    return all(map(have_same_frames, level.parts, known.parts))


def _levels_to_grade(levels: Sequence[LevelFiles], coarsest_um: float) -> list[LevelFiles]:
    """Return the level to grade for each region, scan and focal plane among these levels."""
    chosen: list[LevelFiles] = []
    remaining = list(levels)
    while remaining:
        try:
            spacing = grading_spacing([level.spacing for level in remaining], coarsest_um)
        except NotAssessableError as error:
            if chosen:
                break
            finest = min(levels, key=lambda level: level.spacing.coarser_um)
            if (longest_mm := max(finest.extent_um) / 1000) > LONGEST_SIDE_MM:
                raise MissingLevelError(
                    ReasonCode.IMPLAUSIBLE_SCALE,
                    f"at {finest.spacing.coarser_um:,.1f} µm per pixel the slide would be "
                    f"{longest_mm:,.0f} mm long",
                ) from error
            raise MissingLevelError(error.code, error.detail) from error
        graded = next(level for level in remaining if level.spacing == spacing)
        chosen.append(graded)
        remaining.remove(graded)
        remaining = [
            level
            for level in remaining
            if level.has_spacing_of(graded)
            or not level.lies_within(graded)
            or _is_other_scan(level, graded, levels)
        ]
    return chosen


def _is_other_scan(level: LevelFiles, graded: LevelFiles, levels: Sequence[LevelFiles]) -> bool:
    """Tell whether a level is known to be of another scan than the graded one.

    Some converters give each level the time of its writing, so only an original level shows a scan.
    """
    originals = {other.first.acquisition for other in levels if other.is_original}
    return len({level.first.acquisition, graded.first.acquisition} & originals) == 2


def _paired(
    level: LevelFiles, graded: Sequence[LevelFiles], others: Sequence[LevelFiles]
) -> tuple[LevelFiles, ...]:
    """Return the coarser levels that are known to belong to a graded level, the finest first.

    Where the headers do not tell two scans apart, neither gets a coarse level.
    """
    acquisition = level.first.acquisition
    twins = (twin for twin in graded if twin is not level and twin.first.acquisition == acquisition)
    if any(twin.lies_over(level) and not twin.is_plane_of(level) for twin in twins):
        return ()
    paired: list[LevelFiles] = []
    for other in sorted(others, key=lambda other: other.spacing.coarser_um):
        is_new = not any(map(other.has_spacing_of, paired))
        if is_new and other.first.acquisition == acquisition and _is_coarser(other, level):
            paired.append(other)
    return tuple(paired)


def _is_coarser(level: LevelFiles, graded: LevelFiles) -> bool:
    """Tell whether a level is whole, coarser than the graded one, and covers the same area."""
    return level.spacing.coarser_um > graded.spacing.coarser_um and level.is_whole and level.lies_over(graded)
