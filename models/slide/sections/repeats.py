"""This module finds repeats: tissue that is seen again on another level or slide. Only NumPy is used."""

import base64
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from models.base.arrays import Ints, Mask
from models.slide.sections.tracking import (
    MM_PER_PX,
    STATION_PX,
    STEP_PX,
    STUB_STEPS,
    Points,
    Target,
    TextureMap,
    Track,
    mirrored,
    spaced,
)

LEAST_REPEATED_SHARE = 0.5  # of the shorter of two sections, for both to be of one core
_CHANCE_CORRELATION = 0.3  # what the search finds between unrelated tissue
_LEAST_CORRELATION, _LEAST_WHOLE_CORRELATION, _CLEAR_CORRELATION = 0.45, 0.52, 0.7
_LEAST_OVERLAP, _RAGGED_OVERLAP, _CLOSE_OVERLAP = 0.75, 0.85, 0.92
_BEST_CHANCE_Z, _MOST_CORRELATION = 0.45, 0.9
# The less of a piece agrees, the more ways there were to find that by chance.
_FOR_DOUBT, _FOR_WHOLE, _FOR_HALF, _FOR_PART = 0.04, 0.2, 0.27, 0.5
_LENT_MM2, _STUBS_IN_PATTERN = 1.0, 4
_OUTDONE = 0.17  # in correlation
_NEIGHBOURS_MM, _SHIFT_MM, _SHIFT_RADIANS = 10, 1.0, math.radians(25)


@dataclass(frozen=True)
class Repeats:
    """Which pieces of tissue are seen again in which others, and along which part of their length."""

    steps: dict[tuple[int, int], Mask]  # which steps along the first piece are seen again in the second
    alike: set[tuple[int, int]]  # the pairs of pieces that are, or may be, repeats


@dataclass(frozen=True)
class _Stretch:
    """A run of steps along one piece that matches other tissue."""

    piece: int
    track: Track
    steps: Mask
    area_mm2: float
    correlation: float

    @cached_property
    def middle(self) -> int:
        """Return the index of the run's middle step."""
        return int(np.flatnonzero(self.steps).mean())

    def lies_like(self, other: "_Stretch") -> bool:
        """Tell whether one movement takes both to their repeats, as it does the pieces of one section."""
        track, other_track = self.track, other.track
        offset = other_track.steps[other.middle] - track.steps[self.middle]
        turn = track.turns[self.middle]
        expected = track.places[self.middle] + turn * mirrored(offset, track.is_mirrored)
        apart_mm, missed_mm = (
            abs(offset) * MM_PER_PX,
            abs(expected - other_track.places[other.middle]) * MM_PER_PX,
        )
        return bool(
            track.is_mirrored == other_track.is_mirrored
            and apart_mm < _NEIGHBOURS_MM
            and missed_mm < _SHIFT_MM * (0.3 + 0.2 * apart_mm)
            and abs(np.angle(turn / other_track.turns[other.middle])) < _SHIFT_RADIANS
        )


def find_repeats(texture_map: TextureMap, lines: Sequence[Points], target: Target | None = None) -> Repeats:
    """Find where the pieces with these midlines are seen again in the target.

    Without a target, the pieces are looked for among each other.
    """
    is_among_themselves, target = target is None, target or Target(texture_map, lines)
    stretches: list[_Stretch] = []
    for piece, line in enumerate(lines):
        among = [other for other in range(len(target.stations)) if other != piece or not is_among_themselves]
        tracks = target.follow(texture_map, line, target.starts(texture_map, line, among))
        stretches += filter(None, (_best_stretch(piece, track) for track in tracks))
    repeats = Repeats({}, set())
    stretches.sort(key=lambda stretch: -_evidence([stretch]))
    alike = {
        frozenset((stretch.piece, stretch.track.line))
        for stretch in stretches
        if is_among_themselves and _evidence([stretch]) >= _FOR_WHOLE
    }
    best = np.zeros(len(lines))
    for stretch in stretches:
        if stretch.steps.mean() >= 0.75:
            best[stretch.piece] = max(best[stretch.piece], stretch.correlation)
    for stretch in stretches:
        together = _with_neighbours(stretch, stretches, alike)
        evidence = max(_evidence([stretch]), _evidence(together))
        pair = stretch.piece, stretch.track.line
        other_steps = len(target.stations[pair[1]][0]) * STATION_PX / STEP_PX
        share, of_longer = stretch.steps.sum() / np.sort([len(stretch.steps), other_steps])
        close_overlap = _RAGGED_OVERLAP if stretch.correlation >= _CLEAR_CORRELATION else _CLOSE_OVERLAP
        is_close = stretch.track.overlap[stretch.steps].mean() >= close_overlap and stretch.steps.sum() > 2
        is_covered = of_longer >= 0.75 or stretch.steps.all()
        is_whole = is_close and is_covered and stretch.correlation >= _LEAST_WHOLE_CORRELATION
        # Where both pieces have far better repeats, this likeness is probably one by chance.
        is_outdone = (
            is_among_themselves and min(best[pair[0]], best[pair[1]]) > stretch.correlation + _OUTDONE
        )
        is_whole |= len(stretch.steps) <= STUB_STEPS and len(together) >= _STUBS_IN_PATTERN
        needed = _FOR_PART if is_outdone or share < 0.5 else _FOR_WHOLE if is_whole else _FOR_HALF
        if evidence >= needed:
            repeats.steps[pair] = repeats.steps.get(pair, False) | stretch.steps
            if stretch.steps.sum() > 2 or stretch.steps.mean() > 0.5:
                repeats.alike.add(pair)
        elif (
            is_close
            and not is_outdone
            and share >= 0.7
            and evidence >= (_FOR_DOUBT if of_longer >= 0.6 else _FOR_WHOLE)
        ):
            repeats.alike.add(pair)
    return repeats


def _best_stretch(piece: int, track: Track) -> _Stretch | None:
    """Return the run of a track's steps that agrees most beyond chance, or None if it agrees poorly."""
    gains = (track.correlation - _CHANCE_CORRELATION) * track.compared_mm2
    gains = np.where(track.is_on_line, gains - 0.2 * np.maximum(_LEAST_OVERLAP - track.overlap, 0), -1)
    gained = np.append(0, gains.cumsum())
    end = int((gained - np.minimum.accumulate(gained)).argmax())
    steps = np.zeros(len(gains), bool)
    steps[gained[: end + 1].argmin() : end] = True
    if not (area_mm2 := float(track.compared_mm2[steps].sum())):
        return None
    correlation = float(track.correlation[steps] @ track.compared_mm2[steps]) / area_mm2
    if correlation < _LEAST_CORRELATION or track.overlap[steps].mean() < _LEAST_OVERLAP:
        return None
    return _Stretch(piece, track, steps, area_mm2, correlation)


def _evidence(parts: Sequence[_Stretch]) -> float:
    """Score how unlikely the first stretch's match is to be chance.

    The score is Fisher's z beyond what chance gives, times the root of the mm² compared. The other stretches
    are its neighbours, which lend it some area but never raise its correlation.
    """
    area_mm2 = sum(part.area_mm2 for part in parts)
    correlation = sum(part.correlation * part.area_mm2 for part in parts) / area_mm2
    z = math.atanh(min(correlation, parts[0].correlation, _MOST_CORRELATION))
    most_mm2 = parts[0].area_mm2 + max(parts[0].area_mm2, _LENT_MM2)
    return (z - _BEST_CHANCE_Z) * math.sqrt(min(area_mm2, most_mm2))


def _with_neighbours(
    stretch: _Stretch, stretches: Sequence[_Stretch], alike: set[frozenset[int]]
) -> list[_Stretch]:
    """Return the stretch, followed by those of neighbouring pieces that moved with it.

    A small piece proves little alone.
    """
    if _evidence([stretch]) >= _FOR_PART or stretch.steps.mean() < 0.6:
        return [stretch]
    together = {stretch.piece: stretch}
    for other in stretches:
        # A chance likeness comes again on every level, and is no better for that.
        is_new = not any(
            other.piece == piece or frozenset((other.piece, piece)) in alike for piece in together
        )
        if is_new and other.lies_like(stretch):
            together[other.piece] = other
    return list(together.values())


class Signature(BaseModel):
    """A section's outline, texture and midlines, in the compact form that a result stores."""

    model_config = ConfigDict(frozen=True)

    format_version: Literal[1] = 1
    width_px: int
    shades: str  # a byte for each pixel, in zlib and Base64
    midlines_px: tuple[tuple[tuple[int, int], ...], ...]

    @classmethod
    def of(cls, shades: Ints, lines: Sequence[Points]) -> "Signature":
        """Pack a section's texture map and its fragments' midlines."""
        return cls(
            width_px=shades.shape[1],
            shades=base64.b64encode(zlib.compress(shades.astype(np.uint8).tobytes(), 9)).decode(),
            midlines_px=tuple(tuple((round(at.real), round(at.imag)) for at in line) for line in lines),
        )

    @property
    def texture_map(self) -> TextureMap:
        """Return the section's texture map, unpacked."""
        shades = np.frombuffer(zlib.decompress(base64.b64decode(self.shades)), np.uint8)
        return TextureMap(shades.reshape(-1, self.width_px))

    @property
    def lines(self) -> list[Points]:
        """Return the midline of each of the section's fragments."""
        return [np.array([complex(x, y) for x, y in line], np.complex64) for line in self.midlines_px]

    @property
    def steps(self) -> int:
        """Return the section's length, in the steps in which tissue is compared."""
        return sum(len(spaced(line, STEP_PX)[0]) for line in self.lines)


@lru_cache(maxsize=1024)
def repeated_share(first: Signature, second: Signature) -> float:
    """Return the fraction of the shorter section that is seen again in the longer one."""
    shorter, longer = sorted((first, second), key=lambda signature: (signature.steps, signature.shades))
    repeats = find_repeats(shorter.texture_map, shorter.lines, Target(longer.texture_map, longer.lines))
    seen = {(piece, step) for (piece, _), steps in repeats.steps.items() for step in np.flatnonzero(steps)}
    return len(seen) / shorter.steps
