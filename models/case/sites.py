"""Tells where in the prostate a specimen was taken, from the words or letters that urologists use."""

import re
import unicodedata
from enum import StrEnum
from typing import NamedTuple, TypeVar


class Side(StrEnum):
    """The patient's right or left."""

    RIGHT = "right"
    LEFT = "left"


class Zone(StrEnum):
    """A level from base to apex or, as transperineal biopsies are named, a depth from front to back."""

    BASE = "base"
    MID = "mid"
    APEX = "apex"
    ANTERIOR = "anterior"
    MIDDLE = "middle"  # between front and back; also for a site that names only its side
    POSTERIOR = "posterior"

    @property
    def is_depth(self) -> bool:
        """Whether it is drawn in a cross-section of the gland, and not from the front."""
        return self in (Zone.ANTERIOR, Zone.MIDDLE, Zone.POSTERIOR)


class Sector(NamedTuple):
    """One place of a systematic biopsy."""

    side: Side
    zone: Zone
    is_lateral: bool


_Place = TypeVar("_Place", Side, Zone)
# In English, Latin, German, Dutch, Scandinavian, French, Spanish and Italian, without accents.
_SIDES = {
    Side.RIGHT: r"r|rt|right|dx|dex\w*|re|recht\w*|ho(ger|yre|jre)|droite?|derech[oa]|destr[oa]",
    Side.LEFT: r"l|lt|left|sin|sinist\w*|sx|li|link\w*|v[ae]nst(er|re)|gauche|izquierd[oa]",
}
_LEVELS = {
    Zone.BASE: r"bas(e|is|aa?le?)?",
    Zone.MID: r"mid(dle|gland|zone|den|t)?|mitte?|milieu|moyen(ne)?|medi[oa]",
    Zone.APEX: r"apex|api[ck]aa?le?|apice",
}
_DEPTHS = {
    Zone.ANTERIOR: r"ant|anteri\w+|antero\w+|ventral\w*",
    Zone.POSTERIOR: r"post|posteri\w+|postero\w+|dorsal\w*",
}
_LATERAL = r"lat|\w*lateraa?le?"
_TARGET = r"roi|target\w*|lesions?|lasion|pi ?rads|mri|mrt|fusion|index|ziel\w*|cible"
_WHOLE_SIDE = rf"{_LATERAL}|med|medial|lobe|side|prostate|biops\w+|cores?|[tp]z|transition\w*|peripheral|zone"
_INITIALS = r"([lr])(?:([lm])?([bmap])|([bmap])([lm]))"  # RB, RLB, RBL or RPM
_BY_INITIAL = {"b": "base", "m": "mid", "a": "apex", "p": "posterior"}


def sector_of(site: str | None) -> Sector | None:
    """Return the sector that a site names. A target has none, nor has a site with two sides or levels."""
    plain = unicodedata.normalize("NFKD", (site or "").casefold().replace("ø", "o"))
    words = re.findall(r"[a-z]+", plain.encode("ascii", "ignore").decode())
    if re.search(rf"\b({_TARGET})\b", " ".join(words)):
        return None
    if len(words) == 1 and (match := re.fullmatch(_INITIALS, words[0])):
        side, before, zone, zone_first, after = match.groups()
        words = [side, _BY_INITIAL[zone or zone_first], *["lateral"] * ("l" in (before, after))]
    sides, zones = _named(_SIDES, words), _named(_LEVELS, words) or _named(_DEPTHS, words)
    if len(sides) != 1:
        return None
    if not zones and all(re.fullmatch(f"{_SIDES[sides[0]]}|{_WHOLE_SIDE}", word) for word in words):
        zones = [Zone.MIDDLE]
    is_lateral = any(re.fullmatch(_LATERAL, word) for word in words)
    return Sector(sides[0], zones[0], is_lateral) if len(zones) == 1 else None


def _named(places: dict[_Place, str], words: list[str]) -> list[_Place]:
    """Return the places of which one of the words is a name."""
    return [place for place, names in places.items() if any(re.fullmatch(names, word) for word in words)]
