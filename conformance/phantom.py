"""A phantom is a drawing of a needle core, with glands of each pattern. It says nothing of accuracy."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from models.base.arrays import Floats, Mask, Rgb
from models.slide.levels import ArrayLevel, Spacing

UM_PER_PX = 0.9
BENIGN = 0

_BACKGROUND = (243, 243, 243)
_STROMA = (226, 150, 188)
_NUCLEUS = (92, 52, 132)
_CYTOPLASM = (196, 146, 196)
_PALE_CYTOPLASM = (226, 196, 222)
_MARGIN_PX = 250

_Scatter = Callable[[Rgb, int, float, np.random.Generator], Iterator[Floats]]


def draw_core(stretches: Sequence[int] = (BENIGN, 3, 4, 5), stretch_mm: float = 1.0, seed: int = 0) -> Rgb:
    """Draw a gently bent core, 0.7 mm wide, with a stretch of each given pattern from left to right."""
    rng = np.random.default_rng(seed)
    stretch_px, width_px = round(stretch_mm * 1000 / UM_PER_PX), round(700 / UM_PER_PX)
    length_px = stretch_px * len(stretches)
    tissue = np.hstack([draw_tissue(pattern, stretch_px, width_px + 200, rng) for pattern in stretches])
    top = 200 * (1 - np.sin(np.linspace(0.3, 2.4, length_px)))
    depth = np.arange(tissue.shape[0])[:, None] - top
    return on_background(
        np.pad(tissue, ((_MARGIN_PX,) * 2, (_MARGIN_PX,) * 2, (0, 0))),
        np.pad((depth >= 0) & (depth < width_px), _MARGIN_PX),
    )


def draw_small_core(stretches: Sequence[int] = (BENIGN,), seed: int = 0, length_mm: float = 2.4) -> Rgb:
    """Draw a core that is 0.5 mm wide and like no other seed's. Its stretches are equally long."""
    rng = np.random.default_rng([seed, 1])
    stretch_px, width_px = round(length_mm * 1000 / UM_PER_PX / len(stretches)), round(500 / UM_PER_PX)
    height_px = width_px + 160
    tissue = np.hstack([draw_tissue(pattern, stretch_px, height_px, rng, _strew) for pattern in stretches])
    length_px = tissue.shape[1]

    def waves(rows: int, columns: int, height: int) -> Floats:
        """Return smooth noise as long as the core, from a coarse grid of random values."""
        coarse = rng.uniform(-1, 1, (rows, columns)).astype(np.float32)
        return np.asarray(cv2.resize(coarse, (length_px, height), interpolation=cv2.INTER_CUBIC), np.float32)

    depth = 1 + 0.14 * waves(height_px // 110, length_px // 110, height_px)
    tissue = (255 - (255 - tissue) * depth[..., None]).clip(0, 255).astype(np.uint8)
    below_middle = np.arange(height_px)[:, None] - height_px / 2 - 45 * waves(1, 4, 1)
    return on_background(tissue, abs(below_middle) < width_px / 2 + 25 * waves(1, 7, 1))


def lay_sections(cores: Sequence[Rgb], levels: int = 1, seed: int = 0) -> Rgb:
    """Draw a slide with serial sections from left to right. In each, the cores lie one below the other."""
    rng = np.random.default_rng(seed)
    height_px, width_px = np.max([core.shape[:2] for core in cores], axis=0) + 2 * _MARGIN_PX + (100, 300)
    slide = np.full((len(cores) * height_px, levels * width_px, 3), _BACKGROUND, np.uint8)
    for row, core in enumerate(cores):
        for level in range(levels):
            centre = np.array(core.shape[1::-1]) / 2
            move = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(-4, 4), 1)
            move[:, 2] += np.array([width_px, height_px]) / 2 - centre + rng.uniform(-40, 40, 2)
            top, left = row * height_px, level * width_px
            slide[top : top + height_px, left : left + width_px] = cv2.warpAffine(
                core, move, (width_px, height_px), borderValue=_BACKGROUND
            )
    return slide


def on_background(tissue: Rgb, outline: Mask) -> Rgb:
    """Return the tissue inside the outline, and the background's colour outside it."""
    return np.where(outline[..., None], tissue, np.array(_BACKGROUND, np.uint8))


def as_pyramid(
    pixels: Rgb, spacing: Spacing | None = None, downsamples: Sequence[int] = (1, 4)
) -> list[ArrayLevel]:
    """Return a picture as a slide, with one level for each of the downsampling factors."""
    spacing = spacing or Spacing(UM_PER_PX, UM_PER_PX)
    return [
        ArrayLevel(
            np.asarray(cv2.resize(pixels, None, fx=1 / n, fy=1 / n, interpolation=cv2.INTER_AREA), np.uint8),
            Spacing(spacing.x_um * n, spacing.y_um * n),
        )
        for n in downsamples
    ]


def draw_tissue(
    pattern: int, width_px: int, height_px: int, rng: np.random.Generator, scatter: _Scatter | None = None
) -> Rgb:
    """Draw a rectangle of stroma with benign glands, or with cancer of this Gleason pattern."""
    fibres = cv2.GaussianBlur(
        rng.standard_normal((height_px, width_px), np.float32), (0, 0), sigmaX=9, sigmaY=1.4
    )
    canvas = np.clip(_STROMA + fibres[..., None] * (110, 240, 160), 0, 255).astype(np.uint8)
    for centre in _scatter(canvas, 42, 0.5, rng):
        _ellipse(canvas, centre, (6, 1.5), rng.normal(0, 15), _NUCLEUS)
    {BENIGN: _benign_glands, 3: _small_glands, 4: _fused_glands, 5: _single_cells}[pattern](
        canvas, scatter or _scatter, rng
    )
    grain = cv2.GaussianBlur(rng.standard_normal((height_px, width_px), np.float32), (0, 0), 0.9)
    return np.asarray(
        np.clip(cv2.GaussianBlur(canvas, (0, 0), 0.6) + 28 * grain[..., None], 0, 255), np.uint8
    )


def _benign_glands(canvas: Rgb, scatter: _Scatter, rng: np.random.Generator) -> None:
    """Draw large, folded glands with a basal layer under pale cells."""
    angles = np.linspace(0, 2 * np.pi, 110, endpoint=False)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    for centre in scatter(canvas, 400, 0.1, rng):
        radii = rng.uniform(100, 135) * (1 + 0.16 * np.sin(rng.integers(5, 8) * angles + rng.uniform(0, 6)))
        for inset, colour in ((0, _PALE_CYTOPLASM), (32, _BACKGROUND)):
            cv2.fillPoly(canvas, [(centre + directions * (radii - inset)[:, None]).astype(np.int32)], colour)
        for inset in (1, 8):
            _nuclei(canvas, centre + directions * (radii - inset)[:, None], 2.6, rng)


def _small_glands(canvas: Rgb, scatter: _Scatter, rng: np.random.Generator) -> None:
    """Draw pattern 3: crowded but separate glands, each one ring of cells."""
    for centre in scatter(canvas, 72, 0.12, rng):
        radius = rng.uniform(24, 33)
        _ellipse(canvas, centre, (radius, radius), 0, _CYTOPLASM)
        _ellipse(canvas, centre, (radius * 0.42, radius * 0.3), rng.uniform(0, 180), _BACKGROUND)
        angles = np.linspace(0, 2 * np.pi, int(radius * 0.55), endpoint=False)
        _nuclei(canvas, centre + (radius - 6) * np.column_stack([np.cos(angles), np.sin(angles)]), 3.8, rng)


def _fused_glands(canvas: Rgb, scatter: _Scatter, rng: np.random.Generator) -> None:
    """Draw pattern 4: nests of cells with many punched-out lumens."""
    for centre in scatter(canvas, 205, 0.1, rng):
        radius = rng.uniform(85, 108)
        _ellipse(canvas, centre, (radius, radius), 0, _CYTOPLASM)
        for step_px, is_lumen in ((12, False), (44, True)):
            grid = np.mgrid[-radius:radius:step_px, -radius:radius:step_px].reshape(2, -1).T
            grid += rng.normal(0, step_px / 6, grid.shape)
            inside = centre + grid[np.linalg.norm(grid, axis=1) < radius - step_px / 2]
            if is_lumen:
                for lumen in inside:
                    _ellipse(canvas, lumen, rng.uniform(7, 13, 2), rng.uniform(0, 180), _BACKGROUND)
            else:
                _nuclei(canvas, inside, 3.8, rng)


def _single_cells(canvas: Rgb, scatter: _Scatter, rng: np.random.Generator) -> None:
    """Draw pattern 5: a sheet of cells that forms no glands."""
    centres = np.array(list(scatter(canvas, 15, 0.35, rng)))
    for centre in centres:
        _ellipse(canvas, centre, (8, 7), 0, _CYTOPLASM)
    _nuclei(canvas, centres, 4.4, rng)


def _scatter(canvas: Rgb, step_px: int, jitter: float, rng: np.random.Generator) -> Iterator[Floats]:
    """Yield points on a staggered grid over the canvas, each moved by up to `jitter` steps."""
    for row, y in enumerate(range(step_px // 2, canvas.shape[0], step_px)):
        for x in range(step_px // 2 * (row % 2), canvas.shape[1], step_px):
            yield np.array([x, y]) + rng.uniform(-jitter, jitter, 2) * step_px


def _strew(canvas: Rgb, step_px: int, jitter: float, rng: np.random.Generator) -> Iterator[Floats]:
    """Yield points as `_scatter` does, but at random for large glands.

    Rows of those would make all cores look alike.
    """
    if step_px < 100:
        yield from _scatter(canvas, step_px, jitter, rng)
        return
    placed: list[Floats] = []
    for centre in rng.uniform(0, canvas.shape[1::-1], (4 * canvas[..., 0].size // step_px**2, 2)):
        if all(np.linalg.norm(centre - other) > 0.8 * step_px for other in placed):
            placed.append(centre)
            yield centre


def _nuclei(canvas: Rgb, centres: Floats, radius_px: float, rng: np.random.Generator) -> None:
    """Draw a nucleus of varying shape and shade at each centre."""
    for centre in centres:
        colour = np.add(_NUCLEUS, rng.uniform(-15, 40)).tolist()
        _ellipse(
            canvas,
            centre + rng.normal(0, 1, 2),
            radius_px * rng.uniform(0.8, 1.25, 2),
            rng.uniform(0, 180),
            colour,
        )


def _ellipse(
    canvas: Rgb, centre: Floats, radii: Floats | tuple[float, float], degrees: float, colour: Sequence[float]
) -> None:
    """Draw a filled ellipse."""
    box = (float(centre[0]), float(centre[1])), (2 * float(radii[0]), 2 * float(radii[1])), float(degrees)
    cv2.ellipse(canvas, box, colour, cv2.FILLED, cv2.LINE_AA)
