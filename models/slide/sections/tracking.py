"""This module follows a piece of tissue over a texture map, where it may lie turned, mirrored or bent.

A point is a complex number, x + iy in the map's pixels. A turn is a complex number of length 1. Only NumPy is
used.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from models.base.arrays import Floats, Ints, Mask

MM_PER_PX = 0.05
BACKGROUND, RIM, PLAIN = 0, 1, 16  # a texture map's values; texture lies to both sides of the last
SHADES_PER_DEVIATION = 5

Points = NDArray[np.complex64]  # x + iy

STEP_MM = 0.4
STEP_PX = STEP_MM / MM_PER_PX
STATION_PX = 2  # between the places at which a track may start
STUB_STEPS = 2  # the midline of so short a piece may run in any direction
_SHAPE_WEIGHT = 1.5
_STARTS_PER_LINE, _MOST_STARTS = 4, 32
_TWISTS = np.exp(1j * np.radians([0, -7, 7])).astype(np.complex64)
_ALL_AROUND = np.exp(1j * np.radians(np.arange(0, 360, 12))).astype(np.complex64)
_SHEARS = (0, -0.25, 0.25, -0.5, 0.5)
_SLIPS = np.array([0, -2j, 2j], np.complex64)


class TextureMap:
    """The outline and texture of tissue in coarse pixels, which suffice to recognise it again."""

    def __init__(self, shades: Ints) -> None:
        self.shades = shades

    @cached_property
    def _sharp(self) -> Floats:
        """Return the texture and the tissue mask as two channels, in a frame of background."""
        shades = np.pad(self.shades, 2).astype(np.float32)
        texture = (shades > RIM) * (shades - PLAIN + np.float32(0.5)) / SHADES_PER_DEVIATION
        return np.stack([texture, shades > BACKGROUND], axis=-1, dtype=np.float32)

    @cached_property
    def _blurred(self) -> Floats:
        """Return the same two channels, averaged over 3 x 3 pixels."""
        values = self._sharp
        for axis in (0, 1):
            values = (np.roll(values, 1, axis) + values + np.roll(values, -1, axis)) / 3
        return values

    def sample(self, places: Points, is_blurred: bool = False) -> Floats:
        """Return the texture and tissue at each point, along a new last axis.

        Beyond the edges lies background.
        """
        values = self._blurred if is_blurred else self._sharp
        height, width = values.shape[:2]
        rows = (places.imag + 2.5).astype(np.int32).clip(0, height - 1)
        columns = (places.real + 2.5).astype(np.int32).clip(0, width - 1)
        return np.asarray(values.reshape(-1, 2).take(rows * width + columns, axis=0))


def spaced(line: Points, step_px: float) -> tuple[Points, Points]:
    """Return evenly spaced points along a line, and the line's direction at each."""
    passed = np.append(0, abs(np.diff(line)).cumsum())
    count = max(round(passed[-1] / step_px), 1)
    along = (np.arange(count) + 0.5) * passed[-1] / count
    heading = np.interp(along + 16, passed, line) - np.interp(along - 16, passed, line)
    return np.interp(along, passed, line).astype(np.complex64), np.exp(1j * np.angle(heading)).astype(
        np.complex64
    )


def mirrored(places: Points, is_mirrored: Mask | bool) -> Points:
    """Return the points, flipped about the x axis where `is_mirrored` says so."""
    return np.where(is_mirrored, np.conj(places), places)


def as_points(line_mm: Sequence[tuple[float, float]]) -> Points:
    """Convert x and y in mm to points in a texture map's pixels."""
    return np.asarray((np.array(line_mm) / MM_PER_PX - 0.5) @ np.array([1, 1j]), np.complex64)


def _grid(along: Floats, across: Floats) -> Points:
    """Return every point that has one of these x and one of these y."""
    return np.asarray((along[:, None] + 1j * across).ravel(), np.complex64)


_SQUARE = _grid(np.arange(-11.0, 12), np.arange(-11.0, 12))
_DISC = _SQUARE[::2][abs(_SQUARE[::2]) <= 11]
_NEIGHBOURS = np.nonzero(np.triu(abs(_DISC[:, None] - _DISC) == 2))
_WINDOW = _grid(np.arange(-24.0, 25, 2), np.arange(-12.0, 13, 2))
_NUDGES = _grid(np.arange(-1.0, 2), np.arange(-1.0, 2))


@dataclass(frozen=True)
class Track:
    """Where each step along a piece lands on other tissue, and how well it fits there."""

    steps: Points
    places: Points
    turns: Points
    is_mirrored: bool
    line: int  # of the target, on which it started
    is_on_line: Mask
    overlap: Floats  # of the outlines, as Dice's coefficient
    correlation: Floats  # of the textures
    compared_mm2: Floats  # of texture; smooth texture proves less, and counts for less


@dataclass(frozen=True)
class Start:
    """A first guess at where one step of a piece lies on the target, and how it is turned."""

    line: int
    step: int
    place: complex
    turn: complex
    is_mirrored: bool


class Target:
    """The tissue along whose midlines pieces are looked for."""

    def __init__(self, texture_map: TextureMap, lines: Sequence[Points]) -> None:
        self.texture_map = texture_map
        self.stations = [spaced(line, STATION_PX) for line in lines]
        self._places = np.concatenate([places for places, _ in self.stations])
        self._line_of = np.repeat(np.arange(len(lines)), [len(places) for places, _ in self.stations])
        self._windows = [
            _descriptors(texture_map, places[:, None] + directions[:, None] * _WINDOW)
            for places, directions in self.stations
        ]

    def starts(self, texture_map: TextureMap, line: Points, among: Sequence[int]) -> list[Start]:
        """Return the likeliest ways to lay a piece with this midline on the target's lines `among`."""
        steps, directions = spaced(line, STEP_PX)
        tried = np.arange(len(steps))[len(steps) // 2 % 2 :: 2]
        is_stub = len(steps) <= STUB_STEPS
        turns = _ALL_AROUND if is_stub else np.append(_TWISTS, -_TWISTS)
        ways = list(itertools.product((False, True), turns, _SLIPS))
        frames = np.array([turn * (mirrored(_WINDOW, mirror) + slip) for mirror, turn, slip in ways])
        windows = _descriptors(texture_map, steps[tried, None, None] + directions[tried, None, None] * frames)
        found = []
        for other in among:
            fits = (windows.reshape(-1, windows.shape[-1]) @ self._windows[other].T).reshape(len(tried), -1)
            places, headings = self.stations[other]
            for rank, row in enumerate(_apart(fits.max(axis=1))):
                way, station = divmod(int(fits[row].argmax()), len(places))
                is_mirrored, turn, slip = ways[way]
                turn = headings[station] / mirrored(directions[tried[row]] * turn, is_mirrored)
                place = places[station] - headings[station] * mirrored(slip, is_mirrored)
                found.append(
                    (fits[row].max() - 0.1 * rank, Start(other, tried[row], place, turn, is_mirrored))
                )
        return [start for _, start in sorted(found, key=lambda pair: -pair[0])[:_MOST_STARTS]]

    def follow(self, texture_map: TextureMap, line: Points, starts: Sequence[Start]) -> list[Track]:
        """Follow a piece over the target from each start to both of its ends, and return the tracks."""
        if not starts:
            return []
        steps, directions = spaced(line, STEP_PX)
        steps = steps.round()
        discs = texture_map.sample(steps[:, None] + _DISC)
        firsts = np.array([start.step for start in starts])
        mirrors = np.array([start.is_mirrored for start in starts])
        places, turns = np.zeros((2, len(starts), len(steps)), np.complex64)
        every = np.arange(len(starts))
        place, turn = np.array([(start.place, start.turn) for start in starts], np.complex64).T
        for _ in range(3):
            place, turn = self._settle(discs[firsts], place, turn, mirrors)
        places[every, firsts], turns[every, firsts] = place, turn
        for way in (1, -1):
            for step in range(1, len(steps)) if way == 1 else range(len(steps) - 2, -1, -1):
                if (going := way * (step - firsts) > 0).any():
                    turn = turns[going, step - way]
                    ahead = turn * mirrored(steps[step] - steps[step - way], mirrors[going])
                    places[going, step], turns[going, step] = self._settle(
                        discs[[step]], places[going, step - way] + ahead, turn, mirrors[going]
                    )
        overlap, correlation, compared_mm2 = self._best_fit(discs, directions, places, turns, mirrors)
        compared_mm2 *= _fineness(discs[..., 0]) ** 2
        return [
            Track(
                steps,
                places[index],
                turns[index],
                start.is_mirrored,
                start.line,
                self._line_of[abs(places[index, :, None] - self._places).argmin(axis=1)] == start.line,
                overlap[index],
                correlation[index],
                compared_mm2[index],
            )
            for index, start in enumerate(starts)
        ]

    def _best_fit(
        self, discs: Floats, directions: Points, places: Points, turns: Points, mirrors: Mask
    ) -> Floats:
        """Return each step's overlap, correlation and area compared, under the shear that fits best.

        One edge of a bent section slides ahead of the other, by much the same for 3 mm.
        """
        slide = (_DISC / directions[:, None]).imag * directions[:, None]
        sheared = (mirrored(_DISC + shear * slide, mirrors[:, None, None]) for shear in _SHEARS)
        landed = (self.texture_map.sample(places[..., None] + turns[..., None] * disc) for disc in sheared)
        fits = np.array([_fit(discs, values) for values in landed])
        gains = np.pad(fits[:, 1] * fits[:, 2], ((0, 0), (0, 0), (3, 3)))
        best = np.lib.stride_tricks.sliding_window_view(gains, 7, axis=-1).sum(axis=-1).argmax(axis=0)
        return np.asarray(np.take_along_axis(fits, best[None, None], axis=0)[0])

    def _settle(self, discs: Floats, places: Points, turns: Points, mirrors: Mask) -> tuple[Points, Points]:
        """Return the points and turns that fit best, among those next to the expected ones."""
        tried_places, tried_turns = places[:, None] + _NUDGES, turns[:, None] * _TWISTS
        spokes = tried_turns[:, :, None] * mirrored(_DISC, mirrors[:, None, None])
        landed = self.texture_map.sample(tried_places[:, :, None, None] + spokes[:, None])
        weights = np.stack([discs[..., 0], _SHAPE_WEIGHT * (2 * discs[..., 1] - 1)], -1).astype(np.float32)
        fits = (landed.reshape(len(places), -1, 2 * len(_DISC)) @ weights.reshape(len(discs), -1, 1))[..., 0]
        fits -= (abs(_NUDGES)[:, None] + abs(np.angle(_TWISTS)) * 8).ravel() * 2
        nudge, twist = np.divmod(fits.argmax(axis=1), len(_TWISTS))
        return places + _NUDGES[nudge], turns * _TWISTS[twist]


def _apart(fits: Floats) -> Iterator[int]:
    """Yield the index of the best fit in each part of a piece, the best first.

    One start is not enough, since a tear may stop a track.
    """
    parts = np.array_split(np.arange(len(fits)), min(_STARTS_PER_LINE, len(fits)))
    yield from sorted((int(part[fits[part].argmax()]) for part in parts), key=lambda row: -fits[row])


def _descriptors(texture_map: TextureMap, places: Points) -> Floats:
    """Return a vector that describes each window of points.

    The dot product of two is the correlation of their textures plus that of their outlines.
    """
    values = np.moveaxis(texture_map.sample(places, is_blurred=True), -1, -2).copy()
    values -= values.mean(axis=-1, keepdims=True)
    values /= np.sqrt(np.square(values).sum(axis=-1, keepdims=True)) + 1
    return values.reshape(*places.shape[:-1], -1)


def _fineness(textures: Floats) -> float:
    """Return how fine the texture is.

    It is 1 for usual tissue, in which points 0.1 mm apart correlate by a quarter.
    """
    here, there = textures[:, _NEIGHBOURS[0]], textures[:, _NEIGHBOURS[1]]
    correlation = (here * there).sum() / (np.square(here * (there != 0)).sum() + 1)
    return float(np.clip((1 - correlation) / 0.75, 0.5, 1.2))


def _fit(discs: Floats, landed: Floats) -> tuple[Floats, Floats, Floats]:
    """Compare discs of tissue with where they landed.

    Return the outlines' Dice overlap, the textures' correlation, and the area compared in mm².
    """
    (texture, tissue), (other_texture, other_tissue) = np.moveaxis(discs, -1, 0), np.moveaxis(landed, -1, 0)
    overlap = 2 * (tissue * other_tissue).sum(-1) / (tissue.sum(-1) + other_tissue.sum(-1) + 1e-6)
    both = (texture != 0) & (other_texture != 0)
    energies = (both * texture**2).sum(-1) * (both * other_texture**2).sum(-1)
    correlation = (texture * other_texture).sum(-1) / np.sqrt(energies + 1)
    return overlap, correlation, both.mean(-1) * STEP_MM * 2 * abs(_DISC).max() * MM_PER_PX
