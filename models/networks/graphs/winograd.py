"""Convolutions as NumPy's matrix products, in float32, on maps with the channels last.

Winograd's method (Lavin and Gray, arXiv 1509.09308) needs a quarter to a fifth of the multiplications of a
3 x 3 convolution. OpenVINO does not use it with AVX2.
"""

from dataclasses import dataclass, field
from itertools import cycle

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from models.base.arrays import Floats

_POINTS = 0, 1, -1, 2, -2, 0.5, -0.5  # of the interpolation. These keep the rounding error small
_TILES_AT_ONCE = 192  # they stay in the cache from one step to the next
_PLACES_AT_ONCE = 1024
_MOST_CHANNELS_FOR_LARGE_TILES = 128  # with more, the kernel's 64 matrices outweigh the maps


@dataclass
class Convolution:
    """With what follows it: a bias, then a residual, then a ReLU."""

    kernel: Floats  # rows x columns x channels in x channels out
    bias: Floats
    stride: int
    padding: tuple[tuple[int, int], tuple[int, int]]  # above and below, left and right
    has_relu: bool = False
    _method: "_Tiled | _Direct" = field(init=False)

    @property
    def suits_winograd(self) -> bool:
        return self.kernel.shape[:2] == (3, 3) and self.stride == 1

    def prepare(self) -> None:
        """Once, when the kernel and the bias are final."""
        self._method = (_Tiled if self.suits_winograd else _Direct)(self)

    def __call__(self, maps: Floats, residual: Floats | None = None) -> Floats:
        method, (count, *sides, _), reach = self._method, maps.shape, self.kernel.shape[:2]
        height, width = ((sides + np.sum(self.padding, axis=1) - reach) // self.stride + 1).tolist()
        across = -(-width // method.side)
        band = max(method.at_once // (count * across), 1) * method.side
        whole_tiles = height + -height % method.side, across * method.side
        made = np.empty((count, *whole_tiles, len(self.bias)), np.float32)
        for top in range(0, height, band):
            rows = made[:, top : top + band]
            needed = (rows.shape[1] - 1) * self.stride + reach[0]
            method(_rows_of(maps, top * self.stride - self.padding[0][0], needed), rows)
            if residual is not None:
                rows[:, : height - top, :width] += residual[:, top : top + band]
            for lines in rows.reshape(count, rows.shape[1], -1) if self.has_relu else ():
                cv2.threshold(lines, 0, 0, cv2.THRESH_TOZERO, lines)  # NumPy's maximum is much slower
        return made[:, :height, :width]


def _rows_of(maps: Floats, first: int, count: int) -> Floats:
    """Above and below the maps lie zeros."""
    above, rows = min(max(-first, 0), count), maps[:, max(first, 0) : max(first + count, 0)]
    return _padded(rows, 1, (above, count - above - rows.shape[1]))


def _padded(maps: Floats, axis: int, widths: tuple[int, int]) -> Floats:
    return np.pad(maps, [widths if other == axis else (0, 0) for other in range(4)]) if any(widths) else maps


class _Direct:
    side, at_once = 1, _PLACES_AT_ONCE

    def __init__(self, convolution: Convolution) -> None:
        self._reach, self._stride = convolution.kernel.shape[:2], convolution.stride
        self._padding = convolution.padding[1]
        self._kernel, self._bias = convolution.kernel.reshape(-1, len(convolution.bias)), convolution.bias

    def __call__(self, band: Floats, out: Floats) -> None:
        framed, stride = _padded(band, 2, self._padding), self._stride
        windows = sliding_window_view(framed, self._reach, (1, 2))[:, ::stride, ::stride]
        sums = windows.transpose(0, 1, 2, 4, 5, 3).reshape(-1, len(self._kernel)) @ self._kernel
        np.add(sums.reshape(out.shape), self._bias, out=out)


class _Tiled:
    """A tile and the kernel are turned into values at some points, multiplied there, and turned back."""

    at_once = _TILES_AT_ONCE

    def __init__(self, convolution: Convolution) -> None:
        kernel, self._bias, (self._left, _) = convolution.kernel, convolution.bias, convolution.padding[1]
        self.side = 6 if kernel.shape[2] <= _MOST_CHANNELS_FOR_LARGE_TILES else 4
        points = self.side + 2
        self._to_points = np.linalg.inv(_powers(points, points)).T.astype(np.float32, order="C")
        self._from_points = _powers(points, self.side).T.astype(np.float32, order="C")
        spread = np.kron(*[_powers(points, 3)] * 2).astype(np.float32)
        self._kernel = (spread @ kernel.reshape(9, -1)).reshape(points**2, *kernel.shape[2:])

    def __call__(self, band: Floats, out: Floats) -> None:
        side, points, (count, _, width, channels) = self.side, self.side + 2, band.shape
        down, across = count * out.shape[1] // side, out.shape[2] // side
        # The steps write to two buffers in turn, so that little has to fit in the cache.
        buffers = cycle(np.empty((2, points**2 * down * across * max(channels, len(self._bias))), np.float32))

        def buffer(*shape: int) -> Floats:
            return np.ndarray(shape, np.float32, next(buffers))

        def product(left: Floats, right: Floats) -> Floats:
            return np.matmul(left, right, out=buffer(*right.shape[:-2], left.shape[-2], right.shape[-1]))

        strips = sliding_window_view(band.reshape(count, -1, width * channels), points, 1)[:, ::side]
        rows = buffer(count, down // count, points, (across * side + 2) * channels)
        start, end = self._left * channels, (self._left + width) * channels
        rows[..., :start] = rows[..., end:] = 0
        np.matmul(self._to_points, strips.swapaxes(2, 3), out=rows[..., start:end])

        columns = sliding_window_view(rows.reshape(down, points, -1, channels), points, 2)[:, :, ::side]
        tiles = buffer(points, points, down, across, channels)
        tiles[:] = columns.transpose(1, 4, 0, 2, 3)
        values = product(self._to_points, tiles.reshape(points, points, -1))

        values = product(values.reshape(points**2, -1, channels), self._kernel)
        values[points + 1] += self._bias  # the point (1, 1) counts once in each place

        values = product(self._from_points, values.reshape(points, -1))
        values = product(self._from_points, values.reshape(side, points, -1))
        places = out.reshape(count, -1, side, across, side, len(self._bias)).transpose(2, 4, 0, 1, 3, 5)
        places[:] = values.reshape(places.shape)


def _powers(points: int, terms: int) -> Floats:
    """Takes a polynomial's terms to its values at so many points, of which the last is infinity."""
    return np.vstack([np.vander(_POINTS[: points - 1], terms, increasing=True), np.eye(terms)[-1]])
