"""A signature lets a core be recognised on another slide of its block. Only NumPy is used."""

import base64
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from models.base.arrays import Ints
from models.slide.sections.repeats import find_repeats
from models.slide.sections.tracking import STEP_PX, Points, Target, TextureMap, spaced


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
