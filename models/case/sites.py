"""Where in the prostate a specimen was taken, from the words or letters that urologists use."""

import re
from enum import StrEnum
from typing import NamedTuple


class Side(StrEnum):
    RIGHT = "right"
    LEFT = "left"


class Zone(StrEnum):
    BASE = "base"
    MID = "mid"
    APEX = "apex"


class Sector(NamedTuple):
    side: Side
    zone: Zone
    is_lateral: bool


_SIDES = {Side.RIGHT: r"r|rt|right|dx", Side.LEFT: r"l|lt|left|sin"}
_ZONES = {Zone.BASE: r"base|basal", Zone.MID: r"mid|middle|midgland|midzone", Zone.APEX: r"apex|apical"}
_INITIALS = r"([lr])(?:([lm])?([bma])|([bma])([lm]))"  # RB, RLB or RBL


def sector_of(site: str | None) -> Sector | None:
    """None unless it names exactly one side and one zone."""
    words = re.findall(r"[^\W\d_]+", (site or "").casefold())
    if len(words) == 1 and (match := re.fullmatch(_INITIALS, words[0])):
        side, before, zone, zone_first, after = match.groups()
        words = [side, next(name for name in Zone if name[0] == (zone or zone_first))]
        words += ["lateral"] if "l" in (before, after) else []
    sides = [side for side, names in _SIDES.items() if any(re.fullmatch(names, word) for word in words)]
    zones = [zone for zone, names in _ZONES.items() if any(re.fullmatch(names, word) for word in words)]
    if len(sides) != 1 or len(zones) != 1:
        return None
    return Sector(sides[0], zones[0], bool({"lat", "lateral"} & set(words)))
