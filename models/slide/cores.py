"""This module tells a slide's cores and their serial sections apart, and measures them.

Gaps between fragments add no length. Where the count or the lengths are in doubt, a warning says so.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from scipy import spatial

from models.base.arrays import Floats, Ints, Mask, Rgb
from models.base.reasons import SlideWarning, WarningCode
from models.slide.sections.chains import end_to_end
from models.slide.sections.fragments import WIDEST_CORE_MM, Fragment, Pieces, as_mask, find_pieces
from models.slide.sections.grouping import Grouping
from models.slide.sections.reading_order import number_levels, reading_order
from models.slide.sections.repeats import Repeats, Signature, find_repeats
from models.slide.sections.texture import make_texture_map, signature_of
from models.slide.sections.touching import may_be_two_cores
from models.slide.sections.tracking import TextureMap, as_points

_MOST_FRAGMENTS = 150  # six levels of six cores, each in four pieces
_MOST_LOOSE_PIECES, _LEAST_LOOSE_MM2 = 40, 1.0
_MOST_OUTLINES = 50

_Lines = tuple[tuple[tuple[float, float], ...], ...]

_ALIKE_WITHIN = 0.08
_UNSURE_LEVELS = WarningCode.UNSURE_LEVELS.saying(
    "Unsure of the levels: the tissue does not show which pieces are of one core. "
    "The number of cores may be wrong, and the lengths too high."
)
_LONGER_BY, _LONGER_BY_MM, _THINNER_BY = 1.1, 0.5, 1.08
_UNSURE_LENGTH = WarningCode.UNSURE_LENGTH.saying(
    "Unsure of the length: one level of a core measures longer than another with as much tissue. "
    "The lengths may be too high."
)
_TOUCHING_CORES = WarningCode.TOUCHING_CORES.saying(
    "Unsure of the cores: what was counted as one may be two that touch. "
    "The number of cores may be too low, and the lengths wrong."
)


@dataclass(frozen=True)
class SectionLayout:
    """The place, length and outline of one section of a core on the slide."""

    core: int
    level: int
    length_mm: float | None  # None for tissue that is no needle core
    midline_mm: _Lines  # x and y along each fragment
    outline_mm: _Lines
    signature: Signature | None


@dataclass(frozen=True)
class CoreLayout:
    """The sections on a slide, and the section to which each pixel of tissue belongs."""

    sections: list[SectionLayout]  # by core, in reading order, and then by level
    section_of: Ints  # for each tissue pixel its section, from 1; 0 elsewhere
    position_mm: Floats  # for each tissue pixel, how far along its section it lies
    warnings: list[SlideWarning]

    @property
    def cores(self) -> int:
        """Return the number of cores. Tissue that is no needle core counts as one more."""
        return self.sections[-1].core

    @property
    def levels(self) -> int:
        """Return the number of levels of the core that has the most."""
        return max(section.level for section in self.sections)

    @property
    def core_lengths_mm(self) -> list[float]:
        """Return the length of each needle core's longest section."""
        measured = sorted((section.core, section.length_mm) for section in self.sections if section.length_mm)
        return list(dict(measured).values())

    @property
    def core_of(self) -> Ints:
        """Return each tissue pixel's core, counted from 1, and 0 for the background."""
        return np.array([0, *(section.core for section in self.sections)], np.int32)[self.section_of]

    def as_sections_of_one_core(self) -> "CoreLayout":
        """Return the layout for a site whose slides each show one core at several levels.

        Its results list each section under `cores`, so each section keeps a number of its own.
        """
        sections = [replace(section, core=n, level=n) for n, section in enumerate(self.sections, 1)]
        warnings = [warning for warning in self.warnings if warning.code != WarningCode.UNSURE_LEVELS]
        return replace(self, sections=sections, warnings=warnings)


@dataclass
class _SortedTissue:
    """A slide's tissue, sorted into needle cores and pieces that cannot be measured."""

    cores: list[list[list[Fragment]]]  # by core and section
    unmeasured: list[Ints]
    warnings: list[SlideWarning] = field(default_factory=list)
    is_in_doubt: bool = False


def find_cores(tissue: Mask, um_per_px: float, overview: Rgb | None = None) -> CoreLayout:
    """Group the tissue into cores and levels, number them and measure each section.

    There must be some tissue. Without the overview, no section is recognised as another level of a core.
    """
    mm_per_px = um_per_px / 1000
    texture_map = None if overview is None else make_texture_map(overview, tissue, mm_per_px)
    found = _sort_tissue(find_pieces(tissue, mm_per_px), texture_map, mm_per_px)

    sections: list[SectionLayout] = []
    section_of, position_mm = np.zeros(tissue.shape, np.int32), np.zeros(tissue.shape, np.float32)
    cores = _numbered(found.cores)
    for number, core in enumerate(cores, 1):
        for level, fragments in core.items():
            length_mm, lines = 0.0, []
            for fragment, midline in end_to_end(fragments):
                lines.append(_in_mm(midline.points, mm_per_px))
                section_of[tuple(fragment.pixels.T)] = len(sections) + 1
                position_mm[tuple(fragment.pixels.T)] = length_mm + (midline.positions + 0.5) * mm_per_px
                length_mm += midline.length * mm_per_px
            outline_mm = _outlines([fragment.pixels for fragment in fragments], mm_per_px)
            signature = (
                signature_of(texture_map, _pixels(fragments), lines, mm_per_px) if texture_map else None
            )
            sections.append(SectionLayout(number, level, length_mm, tuple(lines), outline_mm, signature))
    if found.unmeasured:
        sections.append(
            SectionLayout(len(cores) + 1, 1, None, (), _outlines(found.unmeasured, mm_per_px), None)
        )
        pixels = np.vstack(found.unmeasured)
        section_of[tuple(pixels.T)] = len(sections)
        position_mm[tuple(pixels.T)] = pixels[:, np.ptp(pixels, axis=0).argmax()] * mm_per_px

    # Specks are assessed with the nearest section, and add nothing to its length.
    if len(specks := np.argwhere(tissue & (section_of == 0))):
        placed = np.argwhere(section_of)
        placed = placed[:: len(placed) // 50_000 + 1]
        nearest = tuple(placed[spatial.KDTree(placed).query(specks)[1]].T)
        section_of[tuple(specks.T)], position_mm[tuple(specks.T)] = section_of[nearest], position_mm[nearest]
    if cores and (found.is_in_doubt or _may_repeat([list(map(_pixels, core)) for core in found.cores])):
        found.warnings.append(_UNSURE_LEVELS)
    elif any(_is_stretched(core, mm_per_px) for core in found.cores):
        found.warnings.append(_UNSURE_LENGTH)
    if any(may_be_two_cores(section, mm_per_px) for core in found.cores for section in core):
        found.warnings.append(_TOUCHING_CORES)
    section_of *= tissue
    return CoreLayout(sections, section_of, position_mm, found.warnings)


def _sort_tissue(pieces: Pieces, texture_map: TextureMap | None, mm_per_px: float) -> _SortedTissue:
    """Group the fragments into cores, and set aside tissue that is too wide or too fragmented."""

    def area_mm2(parts: Sequence[Ints]) -> float:
        """Return the area of these pieces together."""
        return sum(map(len, parts)) * mm_per_px**2

    fragments, found = pieces.fragments, _SortedTissue([], list(pieces.wide_pieces))
    if pieces.wide_pieces:
        found.warnings.append(_too_wide(area_mm2(pieces.wide_pieces)))
    if not fragments or area_mm2(pieces.wide_pieces) > area_mm2([_pixels(fragments)]):
        # What lies around a wide piece has come off it.
        found.unmeasured += [fragment.pixels for fragment in fragments]
        return found

    def set_aside(loose: list[Ints]) -> None:
        """Leave these pieces unmeasured, with a warning that they form no core."""
        found.unmeasured += loose
        found.warnings.append(_too_fragmented(area_mm2(loose), len(loose)))

    if len(fragments) > _MOST_FRAGMENTS:
        set_aside([fragment.pixels for fragment in fragments] + pieces.specks)
        return found
    grouping = Grouping(fragments, _repeats(fragments, texture_map, mm_per_px), mm_per_px)
    cores, short_chains = grouping.cores()
    loose = [fragments[n].pixels for short_chain in short_chains for n in short_chain] + pieces.specks
    solid = [fragments[n].pixels for core in cores for section in core for n in section]
    grown = grouping.with_short_chains(cores, short_chains)
    loose_per_level = len(loose) / max(map(len, grown))
    if loose_per_level > _MOST_LOOSE_PIECES and area_mm2(loose) > max(area_mm2(solid), _LEAST_LOOSE_MM2):
        set_aside(loose)
    else:
        found.is_in_doubt, cores = grouping.may_have_another_core(cores, short_chains), grown
    found.is_in_doubt |= grouping.is_in_doubt(cores)
    found.cores = [[[fragments[n] for n in sorted(section)] for section in core] for core in cores]
    return found


def _repeats(fragments: Sequence[Fragment], texture_map: TextureMap | None, mm_per_px: float) -> Repeats:
    """Return which fragments show the same tissue as others. None do without a texture map."""
    if texture_map is None or len(fragments) < 2:
        return Repeats({}, set())
    return find_repeats(
        texture_map, [as_points(_in_mm(part.midline.points, mm_per_px)) for part in fragments]
    )


def _numbered(cores: list[list[list[Fragment]]]) -> list[dict[int, list[Fragment]]]:
    """Return the cores in the reading order of their first sections, each with its sections by level."""
    if not cores:
        return []
    levels = number_levels([list(map(_pixels, core)) for core in cores])
    by_level = [dict(sorted(zip(*pair, strict=True))) for pair in zip(levels, cores, strict=True)]
    return [by_level[index] for index in reading_order([_pixels(core[min(core)]) for core in by_level])]


def _pixels(fragments: Sequence[Fragment]) -> Ints:
    """Return the rows and columns of all the fragments' pixels."""
    return np.vstack([fragment.pixels for fragment in fragments])


def _in_mm(points: Floats | Ints, mm_per_px: float) -> tuple[tuple[float, float], ...]:
    """Convert rows and columns of the mask to x and y in mm."""
    return tuple((x, y) for y, x in ((points + 0.5) * mm_per_px).round(3).tolist())


def _outlines(pieces: Sequence[Ints], mm_per_px: float) -> _Lines:
    """Return simplified outlines of the largest pieces, as x and y in mm."""
    outlines = []
    for mask, corner in map(as_mask, sorted(pieces, key=len, reverse=True)[:_MOST_OUTLINES]):
        contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        corners = cv2.approxPolyDP(max(contours, key=len), 0.05 / mm_per_px, closed=True)
        outlines.append(_in_mm(corners[:, 0, ::-1] + corner, mm_per_px))
    return tuple(outlines)


def _may_repeat(cores: Sequence[Sequence[Ints]]) -> bool:
    """Tell whether a core lacks a level, or two cores have one size and shape.

    Each core is given as its sections' pixels.
    """
    sizes = [np.log([_size(pixels) for pixels in core]).mean(axis=0) for core in cores]
    return len(set(map(len, cores))) > 1 or any(
        abs(size - other).max() < _ALIKE_WITHIN for size, other in itertools.combinations(sizes, 2)
    )


def _is_stretched(core: Sequence[Sequence[Fragment]], mm_per_px: float) -> bool:
    """Tell whether a core's longest section is longer than the others by more than its area explains."""
    if len(core) < 2:
        return False
    lengths_px = np.array([sum(midline.length for _, midline in end_to_end(section)) for section in core])
    order = lengths_px.argsort()
    *others_mm, longest_mm = lengths_px[order] * mm_per_px
    *other_widths, width = (np.array([len(_pixels(section)) for section in core]) / lengths_px)[order]
    usual_mm = float(np.median(others_mm))
    is_longer = longest_mm > max(_LONGER_BY * usual_mm, usual_mm + _LONGER_BY_MM)
    return bool(is_longer and np.median(other_widths) > _THINNER_BY * width)


def _too_wide(area_mm2: float) -> SlideWarning:
    """Return the warning for tissue that is too wide or too large for a needle."""
    return _no_needle_biopsy(
        f"{area_mm2:.0f} mm² of tissue are wider than {WIDEST_CORE_MM:g} mm, or larger than any core"
    )


def _too_fragmented(area_mm2: float, pieces: int) -> SlideWarning:
    """Return the warning for tissue in many fragments that form no core."""
    return _no_needle_biopsy(f"{area_mm2:.1f} mm² of tissue lie in {pieces} fragments that form no core")


def _no_needle_biopsy(cause: str) -> SlideWarning:
    """Return the warning that some tissue is no needle biopsy, for this cause."""
    return WarningCode.NOT_A_NEEDLE_BIOPSY.saying(
        f"Not a needle biopsy: {cause}. That tissue is assessed as one piece, and no length is measured."
    )


def _size(pixels: Ints) -> tuple[float, ...]:
    """Return the pixels' area, and their spread along both principal axes."""
    return len(pixels), *np.sqrt(np.linalg.eigvalsh(np.cov(pixels.T, bias=True)) + 1)
