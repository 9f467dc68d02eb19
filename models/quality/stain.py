"""These checks ask whether an overview has the right colours, and whether its stain is H&E.

A colour is told by two shares of its optical density: green, and red less blue, here called blueness. Eosin
absorbs more green than all other dyes. Haematoxylin is blue, and DAB is the reverse.
"""

from dataclasses import dataclass
from enum import StrEnum
from weakref import WeakKeyDictionary

import numpy as np

from models.base.arrays import Floats, Mask, Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode, SlideWarning, WarningCode
from models.quality.coverage import LEAST_TISSUE_MM2
from models.quality.evidence import Evidence
from models.slide.artefacts.pen import has_structure
from models.slide.background import absorbance, total_of
from models.slide.morphology import close, dilate, erode, pieces, share
from models.slide.tissue import ScannedPart, Segmentation

_LEAST_DENSITY = 0.15
_LEAST_STAINED_MM2, _LEAST_SURE_MM2 = 0.015, 0.1
_USUAL_UM = 14.4
_MOST_DAB_GREEN, _LEAST_EOSIN_GREEN, _FADED_GREEN, _MOST_HAEMATOXYLIN_GREEN = 0.375, 0.4, 0.415, 0.47
_BROWN, _BLUE, _DEEP_BLUE = -0.1, 0.165, 0.21
_MIXTURES_SLOPE = 0.09
_GREY_MIXTURE_GREEN, _PURE_MIXTURES_SLOPE = 0.396, 0.14  # the line from DAB to haematoxylin
_LEAST_EOSIN, _LEAST_EOSIN_RANGE = 0.015, 0.024  # in green over that line
_FADED_DENSITY, _LEAST_OLD_GREEN = 0.7, 0.38
_SURE_SHARE, _COLLAGEN_SHARE, _DOUBTFUL_SHARE, _DOUBTFUL_BROWN_SHARE = 0.55, 0.3, 0.35, 0.1

_LARGEST_GREY_CHROMA = 4
_MOST_LUMA_LIKE_SPREAD = 0.4


class Stain(StrEnum):
    """What a slide's colours say of its stain."""

    H_AND_E = "h_and_e"
    DOUBTFUL = "doubtful"
    OTHER = "other"


@dataclass(frozen=True)
class _Colour:
    """One colour, as its total optical density and the two shares that tell dyes apart."""

    density: float
    green: float
    blueness: float


@dataclass(frozen=True)
class _Colours:
    """The colours of a slide's stained pixels."""

    density: Floats
    green: Floats
    blueness: Floats

    @classmethod
    def of(cls, densities: Floats) -> "_Colours":
        """Return the colours of pixels with these densities in red, green and blue."""
        red, green, blue = densities.T
        total = red + green + blue
        return cls(total, green / total, (red - blue) / total)

    def between(self, low: float, high: float) -> _Colour:
        """Return the mean colour of the pixels between two percentiles of the density."""
        least, most = np.percentile(self.density, [low, high])
        part = (self.density >= least) & (self.density <= most)
        return _Colour(*(float(values[part].mean()) for values in (self.density, self.green, self.blueness)))


_verdicts: WeakKeyDictionary[Segmentation, tuple[Stain, str]] = WeakKeyDictionary()


def classify_stain(overview: Rgb, masks: Segmentation) -> Stain:
    """Tell from the colours alone whether the stain is H&E. A slide without tissue passes for H&E."""
    return _verdict(masks)[0]


def require_h_and_e(overview: Rgb, masks: Segmentation) -> None:
    """Raise NotAssessableError if the stain is clearly not H&E."""
    stain, sign = _verdict(masks)
    if stain == Stain.OTHER:
        raise NotAssessableError(ReasonCode.OTHER_STAIN, sign)


def warn_of_stain(evidence: Evidence) -> SlideWarning | None:
    """Return a warning if the stain may not be H&E."""
    stain, sign = _verdict(evidence.masks)
    if stain == Stain.H_AND_E:
        return None
    return WarningCode.UNFAMILIAR_STAIN.saying(
        f"Unfamiliar stain: {sign}. If it is not H&E, the findings are wrong."
    )


def _verdict(masks: Segmentation) -> tuple[Stain, str]:
    """Return the stain and the sign that shows it, computed once for each segmentation.

    It is asked for before the networks run, and again after.
    """
    if masks not in _verdicts:
        _verdicts[masks] = _classified(masks)
    return _verdicts[masks]


def _classified(masks: Segmentation) -> tuple[Stain, str]:
    """Work out the stain and the sign that shows it. Very little tissue is at worst doubtful."""
    if part := ScannedPart.of(masks.picture, masks.um_per_px):
        masks = masks.mapped(part.cut)
    density = absorbance(masks.picture, masks.background_colour)
    area = _stained_area(masks, density)
    if masks.area_mm2(area) < _LEAST_STAINED_MM2:
        return Stain.H_AND_E, ""
    stain, sign = _signs(_Colours.of(density[area]), masks.um_per_px)
    is_scant = masks.area_mm2(area) < _LEAST_SURE_MM2
    return Stain.DOUBTFUL if stain == Stain.OTHER and is_scant else stain, sign


def _signs(colours: _Colours, um_per_px: float) -> tuple[Stain, str]:
    """Look for the signs of other stains in these colours, and return the stain with the first sign found."""
    is_blue = (colours.blueness > _BLUE) & (colours.green < _MOST_HAEMATOXYLIN_GREEN)
    is_blue |= colours.blueness > _DEEP_BLUE
    # Mixtures of haematoxylin and DAB lie below this line.
    over_mixtures = colours.green - _MIXTURES_SLOPE * np.clip(colours.blueness, 0, _BLUE)
    is_brown = (colours.blueness < _BROWN) & (colours.green < _MOST_DAB_GREEN)
    # H&E turns grey as it fades.
    least_green = _LEAST_OLD_GREEN if np.median(colours.density) < _FADED_DENSITY else _LEAST_EOSIN_GREEN
    without_eosin = np.mean(is_blue | (over_mixtures < least_green))
    if without_eosin > _SURE_SHARE or _is_haematoxylin_and_dab(colours):
        return Stain.OTHER, "the tissue shows no eosin, as in an immunostain or a special stain"
    if np.mean(is_blue & (colours.green < _FADED_GREEN)) > _COLLAGEN_SHARE:
        return Stain.OTHER, "much of the tissue is blue or green, as in a trichrome stain"

    pale, dark = colours.between(0, 40), colours.between(92, 100)
    # Coarse pixels mix the stained cells with their surroundings.
    contrast = dark.density / pale.density * max(um_per_px / _USUAL_UM, 1) ** 0.4
    # In H&E the darkest parts are nuclei, which are blue, or blood, which is a clear red.
    is_red_brown = dark.blueness < -0.05 and 0.39 < dark.green < 0.465
    is_on_grey = contrast > 4.5 and is_red_brown and pale.green < 0.475 and pale.blueness > -0.08
    if is_on_grey or (contrast > 5.3 and _darkens_to_dull_red(pale, colours.between(40, 75), dark)):
        return Stain.OTHER, "dark red and brown lie on nearly unstained tissue, as in a double immunostain"
    if contrast > 2.5 and pale.blueness > 0.06 and pale.green < min(0.44, dark.green - 0.015):
        return Stain.OTHER, "magenta or red lies on tissue without eosin, as in PAS or an immunostain"
    is_dull = is_blue | (over_mixtures < _LEAST_EOSIN_GREEN)
    if np.mean(is_dull) > _DOUBTFUL_SHARE or np.mean(is_brown) > _DOUBTFUL_BROWN_SHARE:
        return Stain.DOUBTFUL, "much of the tissue lacks the colours of H&E"
    return Stain.H_AND_E, ""


def _is_haematoxylin_and_dab(colours: _Colours) -> bool:
    """Tell whether the well stained tissue is a mixture of haematoxylin and DAB throughout.

    Weak brown on a strong counterstain has the mean colour of a bluish or faded H&E. But in H&E the share of
    eosin differs from place to place.
    """
    is_stained = colours.density > np.percentile(colours.density, 30)
    eosin = (colours.green - _GREY_MIXTURE_GREEN - _PURE_MIXTURES_SLOPE * colours.blueness)[is_stained]
    least, most = np.percentile(eosin, [10, 90])
    return bool(most < _LEAST_EOSIN and most - least < _LEAST_EOSIN_RANGE)


def _darkens_to_dull_red(pale: _Colour, middle: _Colour, dark: _Colour) -> bool:
    """Tell whether darker tissue is no bluer and the darkest is a dull red, whatever the scanner's cast.

    H&E turns bluer with depth, or a clearer red where there is blood.
    """
    is_no_bluer = max(middle.blueness, dark.blueness) < pale.blueness + 0.012
    return (
        is_no_bluer and -0.01 < middle.green - pale.green < 0.03 and 0.39 < dark.green < middle.green + 0.01
    )


def _stained_area(masks: Segmentation, density: Floats) -> Mask:
    """Mark stained tissue of any colour.

    The segmentation finds only that of H&E, and takes blue or green tissue for ink.
    """
    dark = total_of(density) > _LEAST_DENSITY
    area = np.zeros_like(dark)
    for box, body in pieces(erode(close(dark, 1), 1) & dark, margin_px=1):
        pen, debris = masks.pen[box.slices], masks.debris[box.slices]
        if share(debris, body) > 0.5 and not has_structure(density[box.slices], body):
            continue
        is_dyed = share(pen, body) > _COLLAGEN_SHARE and has_structure(density[box.slices], body & pen)
        area[box.slices] |= body if is_dyed else body & ~dilate(pen, 2)
    return area


def require_colour(overview: Rgb, masks: Segmentation) -> None:
    """Raise NotAssessableError if the slide shows something, but only in shades of grey."""
    if (
        masks.area_mm2(masks.tissue) < LEAST_TISSUE_MM2 < masks.area_mm2(overview[..., 1] < 200)
        and np.ptp(overview, axis=-1).max() <= _LARGEST_GREY_CHROMA
    ):
        raise NotAssessableError(
            ReasonCode.GREYSCALE, "the pixels have no colour, and grading needs an H&E colour image"
        )


def require_colour_space(overview: Rgb, masks: Segmentation) -> None:
    """Raise NotAssessableError if the colours look like YCbCr read as RGB, or the reverse."""
    # With wrong colours, background may pass for a fill.
    coloured = [fill.area for fill in masks.fills if np.ptp(fill.colour) > _LARGEST_GREY_CHROMA]
    area = np.any([masks.tissue, *coloured], axis=0)
    # The last row and column reach past the slide's edge.
    tissue = overview[:-1, :-1][area[:-1, :-1]]
    if masks.area_mm2(area) >= LEAST_TISSUE_MM2 and _has_wrong_colour_space(tissue):
        raise NotAssessableError(
            ReasonCode.WRONG_COLOURS, "the image does not look like H&E; its colour space may be mislabelled"
        )


def _has_wrong_colour_space(tissue: Rgb) -> bool:
    """Tell whether these pixels of tissue were decoded in the wrong colour space."""
    red, green, blue = tissue.T
    # YCbCr read as RGB has all its contrast in red. In H&E, green varies most.
    chroma_as_green = green.std() < _MOST_LUMA_LIKE_SPREAD * red.std()
    # RGB read as YCbCr overflows in red and blue.
    overflowed = np.mean((red > 250) & (blue > 250) & (green < 200)) > 0.5
    return bool(chroma_as_green or overflowed)
