"""This module joins the fragments of a broken core end to end, in chains. Units are the mask's pixels."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import spatial
from scipy.cluster import hierarchy

from models.base.arrays import Floats
from models.slide.midline import Midline, straight_midline
from models.slide.sections.fragments import Fragment

_WIDEST_GAP_MM = 2.5
_WIDEST_LOSS_MM = 6.0  # on another level, a piece between two fragments may have dropped out
_BREAK_MM = 0.4  # ends that are no further apart than this and a core's width have broken from each other
_TOUCH_MM, _MOST_BESIDE = 0.25, 0.3
_LONGEST_CORE_MM = 25
_SIDEWAYS_SLOPE = math.tan(math.radians(25))
_ARM_MM, _SIDE_BY_SIDE = 3.0, math.cos(math.radians(45))
_SHARPEST_TURN, _SHARPEST_BREAK = math.cos(math.radians(55)), math.cos(math.radians(115))

_MayJoin = Callable[[int, int], bool]


def join_in_line(
    fragments: Sequence[Fragment], repeats_of: Sequence[set[int]], mm_per_px: float
) -> list[set[int]]:
    """Group the fragments into chains that lie end to end, each given as its fragments' numbers.

    `repeats_of` gives each fragment's repeats on other levels. Pieces of one core meet on another level too,
    while ends that met by chance do not.
    """

    def are_nearest(number: int, other: int) -> bool:
        return _are_nearest(fragments, number, other, repeats_of)

    def are_joined_elsewhere(number: int, other: int) -> bool:
        """Tell whether two fragments may join: they touch, or their repeats do not speak against it."""
        if fragments[number].is_near(fragments[other], _TOUCH_MM / mm_per_px):
            return are_nearest(number, other)
        pairs = list(itertools.product(repeats_of[number], repeats_of[other]))
        return (not pairs or any(tried.connected(*pair) for pair in pairs)) and are_nearest(number, other)

    tried = _chained(fragments, repeats_of, mm_per_px, are_nearest, _WIDEST_LOSS_MM)
    return list(_chained(fragments, repeats_of, mm_per_px, are_joined_elsewhere, _WIDEST_GAP_MM).subsets())


def _chained(
    fragments: Sequence[Fragment],
    repeats_of: Sequence[set[int]],
    mm_per_px: float,
    may_join: _MayJoin,
    gap_mm: float,
) -> "hierarchy.DisjointSet":
    """Join fragments whose ends line up within `gap_mm`, the nearest ends first.

    A chain never holds a fragment and its repeat.
    """
    ends = list(itertools.product(range(len(fragments)), (0, 1)))
    tips = np.array([fragments[number].tip(end) for number, end in ends])
    near = spatial.KDTree(tips).query_pairs(gap_mm / mm_per_px)
    chains = hierarchy.DisjointSet(range(len(fragments)))
    leads_to: dict[int, Floats] = {}  # from each end that is taken
    for gap_px, first, second in sorted((math.dist(tips[a], tips[b]), a, b) for a, b in near):
        (number, end), (other, other_end) = ends[first], ends[second]
        if first in leads_to or second in leads_to or chains.connected(number, other):
            continue
        link, fragment, neighbour = tips[second] - tips[first], fragments[number], fragments[other]
        chain, other_chain = chains.subset(number), chains.subset(other)
        if any(repeats_of[member] & other_chain for member in chain):
            continue
        # A stub has no direction of its own, but a core does not leave it on the side that it came from.
        if any(
            not stub.has_direction and leads_to.get(tip ^ 1, 0 * way) @ way > 0
            for stub, tip, way in ((fragment, first, link), (neighbour, second, -link))
        ):
            continue
        if _arm(fragment, end, mm_per_px) @ _arm(neighbour, other_end, mm_per_px) > _SIDE_BY_SIDE:
            continue
        turn = _turn(fragment, end, neighbour, other_end)
        width = max(fragment.midline.width, neighbour.midline.width)
        is_break = gap_px <= width + _BREAK_MM / mm_per_px and turn > _SHARPEST_BREAK
        length_mm = sum(fragments[member].midline.length for member in chain | other_chain) * mm_per_px
        is_in_line = (
            turn > _SHARPEST_TURN
            and _is_ahead(fragment, end, link, width)
            and _is_ahead(neighbour, other_end, -link, width)
        )
        fits = (is_break or is_in_line) and (length_mm <= _LONGEST_CORE_MM or gap_px < width / 2)
        if fits and may_join(number, other):
            chains.merge(number, other)
            leads_to |= {first: link, second: -link}
    _join_touching(chains, fragments, repeats_of, mm_per_px, may_join)
    return chains


def _join_touching(
    chains: "hierarchy.DisjointSet",
    fragments: Sequence[Fragment],
    repeats_of: Sequence[set[int]],
    mm_per_px: float,
    may_join: _MayJoin,
) -> None:
    """Merge the chains that touch, unless one lies along the other.

    This serves ragged tissue, which has no clear ends.
    """
    for number, other in itertools.combinations(range(len(fragments)), 2):
        if chains.connected(number, other) or not fragments[number].is_near(
            fragments[other], _TOUCH_MM / mm_per_px
        ):
            continue
        pair = chains.subset(number), chains.subset(other)
        if any(repeats_of[member] & pair[1] for member in pair[0]):
            continue
        if share_beside(fragments, *pair) < _MOST_BESIDE and may_join(number, other):
            chains.merge(number, other)


def share_beside(fragments: Sequence[Fragment], chain: set[int], other: set[int]) -> float:
    """Return the fraction of the shorter chain that lies alongside the longer one."""
    first, second = (np.vstack([fragments[n].pixels[::10] for n in members]) for members in (chain, other))
    axis = np.linalg.eigh(np.cov(np.vstack([first, second]).T))[1][:, -1]
    first, second = first @ axis, second @ axis
    beside = min(first.max(), second.max()) - max(first.min(), second.min())
    return float(beside / max(min(np.ptp(first), np.ptp(second)), 1))


def end_to_end(fragments: Sequence[Fragment]) -> Iterator[tuple[Fragment, Midline]]:
    """Yield the fragments with their midlines, in the order and direction in which the core runs."""
    midlines = [_along_core(fragment, fragments) for fragment in fragments]
    left = {
        (number, end): midline.reversed() if end else midline
        for number, midline in enumerate(midlines)
        for end in (0, 1)
    }
    here, pick = np.mean([midline.points[0] for midline in left.values()], axis=0), max
    while left:
        distances = {key: math.dist(midline.points[0], here) for key, midline in left.items()}
        number, end = pick(distances, key=distances.__getitem__)
        yield fragments[number], (midline := left.pop((number, end)))
        del left[number, 1 - end]
        here, pick = midline.points[-1], min


def _along_core(fragment: Fragment, fragments: Sequence[Fragment]) -> Midline:
    """Return a fragment's midline in the direction of its core.

    A stub can be wider than it is long, and then its neighbour shows which way the core runs.
    """
    if fragment.has_direction or len(fragments) == 1:
        return fragment.midline
    neighbour, end = min(
        ((other, end) for other in fragments if other is not fragment for end in (0, 1)),
        key=lambda place: math.dist(place[0].tip(place[1]), fragment.tip(0)),
    )
    direction = (
        neighbour.midline.outward[end] if neighbour.has_direction else neighbour.tip(0) - fragment.tip(0)
    )
    return straight_midline(fragment.pixels, direction) if direction.any() else fragment.midline


def _turn(fragment: Fragment, end: int, other: Fragment, other_end: int) -> float:
    """Return the cosine of the bend that the core would make between these two ends."""
    if not (fragment.has_direction and other.has_direction):
        return 1
    return float(-fragment.midline.outward[end] @ other.midline.outward[other_end])


def _arm(fragment: Fragment, end: int, mm_per_px: float) -> Floats:
    """Return the direction in which the last few mm run to this end, however the tip curls."""
    if not fragment.has_direction:
        return np.zeros(2)
    points = fragment.midline.points[:: -1 if end else 1]
    reach = np.linalg.norm(points - points[0], axis=1)
    start = abs(reach[1:] - _ARM_MM / mm_per_px).argmin() + 1
    return np.asarray((points[0] - points[start]) / reach[start])


def _is_ahead(fragment: Fragment, end: int, offset: Floats, width: float) -> bool:
    """Tell whether a point at this offset from the fragment's end lies where the core would go on."""
    if not fragment.has_direction:
        return True
    outward = fragment.midline.outward[end]
    along = offset @ outward
    sideways = np.linalg.norm(offset - along * outward)
    return bool(along > -width and sideways <= 0.8 * width + _SIDEWAYS_SLOPE * max(along, 0))


def _are_nearest(
    fragments: Sequence[Fragment], number: int, other: int, repeats_of: Sequence[set[int]]
) -> bool:
    """Tell whether two fragments are nearer to each other than either is to a repeat of the other.

    If they are not, they lie on different levels.
    """
    gap_px = fragments[number].gap_to(fragments[other])
    return all(
        fragments[piece].gap_to(fragments[repeat]) >= gap_px
        for piece, partner in ((number, other), (other, number))
        for repeat in repeats_of[partner]
    )
