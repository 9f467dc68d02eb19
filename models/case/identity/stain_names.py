"""Tells whether the name of a stain is H&E's."""

import re
from collections.abc import Collection

from models.case.identity.identifiers import identifier_key, meant

_H_AND_E = re.compile(
    r"eosin|éosin"
    r"|(?<![^\W_])(h ?(&|\+|/|and|und|et|-|_|\.)? ?e|h ?[ep] ?s|routine)(x\d+)?(?![^\W\d_])",
    re.IGNORECASE,
)
_HAEMATOXYLIN_ALONE = re.compile(r"h(a?e|ä|é)matoxylin\w*( stain)?|htx", re.IGNORECASE)
_OTHER = re.compile(
    r"(?<![^\W_])(ihc|immuno\w*|dab|p ?[46][03]|p ?504 ?s|amacr|racemase|pin[ -]?(4|cocktail)|hmw[ -]?ck"
    r"|34 ?(b|β|beta) ?e ?12|ck ?-?\d+|(cyto)?keratin|nkx ?3\S*|ki[ -]?67|giemsa|trichrome)(?![^\W_])",
    re.IGNORECASE,
)
_OTHER_AS_A_NAME = re.compile(  # too short or too common to be looked for in free text
    r"(?<![^\W_])(erg|ps[am]a?|psap|pten|pas(d|-d)?|cd ?\d+|gata ?3|cdx ?2|her ?2|p ?(16|53)|ae ?1\S*"
    r"|synapto\w*|chromogranin|pin|triple|cocktail|masson|gieson|alcian|congo|ziehl|grocott|gram)(?![^\W_])",
    re.IGNORECASE,
)


def is_other_stain(name: str | None, he_names: Collection[str] = ()) -> bool:
    """Tell whether a field that holds the stain names another than H&E.

    Haematoxylin alone may be H&E half written, so there the pixels decide.
    """
    if not (name := meant(name)) or identifier_key(name) in map(identifier_key, he_names):
        return False
    return bool(_OTHER.search(name)) or not (_H_AND_E.search(name) or _HAEMATOXYLIN_ALONE.fullmatch(name))


def is_well_known_stain(name: str | None) -> bool:
    """Tell whether a name is that of a common special stain or immunostain.

    Any other word in a barcode's place for the stain may as well be "recut".
    """
    return bool(name and (_OTHER.search(name) or _OTHER_AS_A_NAME.search(name)))


def other_stain_in(description: str) -> str | None:
    """Return the well-known stain that a free text names, unless it names H&E too."""
    found = _OTHER.search(description)
    return found[0] if found and not _H_AND_E.search(description) else None
