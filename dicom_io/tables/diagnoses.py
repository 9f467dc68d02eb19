"""This module takes a diagnosis apart into what it states.

A word that is not understood is never passed over.
"""

import re
import unicodedata
from dataclasses import dataclass, field

from models.grading.gleason import GleasonScore

_CANCER = r"(?:(?:adeno-? ?)?carcinoma|adenoca|cancer|malignancy|malignant|tumou?r|neoplasia|pca)"
_SEEN = r"(?: (?:is )?(?:seen|identified|found|present|detected))?"
_INTRADUCTAL = r"(?:intra-?ductal(?: (?:adeno)?carcinoma)?|idc(?:-?p)?)"
_NOT_PROSTATE = r"(?:fibromuscular (?:tissue|stroma)|(?:colo)?rectal mucosa|skeletal muscle|stroma|fat)"
_PATTERN = r"(?:(?:gleason )?(?:pattern|grade|component|gp) ?)*"
_ASAP = r"asap|atypical small acinar proliferation|(?:pin)?atyp|atypia"
_FEATURE = r"(?:perineural invasion|pni|(?:non-?)?cribriform(?: pattern)?)"
_DENIED = r"[ :(=\u2013-]+(?:absent|neg(?:ative)?(?! for)|none|no(?! ?\w)|not (?:seen|identified|present))"
_UNSUSPECTED = r"(?<!suspicious for )(?<!suspicious of )"
# The grade of a mere suspicion, and an old word for one pattern, which is no grade group.
_AMBIGUOUS = (
    rf"suspicious(?: (?:for|of))?(?: (?:acinar|prostatic))*(?: {_CANCER})?"
    r"[ ,:(]+(?:gleason|gs|isup|gg|grade|\d)|gleason grade [1-5](?!\+)"
)
# Each is taken out of the text in this order, so a negation goes before what it negates.
_PHRASES = {
    "remark": rf"(?:{_FEATURE}|{_INTRADUCTAL}|{_ASAP}){_DENIED}|(?:(?:no|without) )?{_FEATURE}{_SEEN}"
    rf"|(?:no(?: evidence of)?|without|negative for) {_INTRADUCTAL}{_SEEN}"
    rf"|(?:(?:hormonal|radiation) )?(?:treatment|therapy) effects?"
    rf"|<? ?\d+ ?% (?:of )?{_PATTERN}[45]|(?:pattern|gp) ?[45]:? ?<? ?\d+ ?%",
    "intraductal": rf"{_UNSUSPECTED}{_INTRADUCTAL}{_SEEN}",
    "no_prostate": rf"no(?:n-?| )prostat(?:e|ic)(?: glandular)?(?: (?:tissue|glands|parenchyma))?{_SEEN}"
    rf"|no (?:tissue|glands){_SEEN}|only {_NOT_PROSTATE}|{_NOT_PROSTATE} only"
    r"|non-?diagnostic|(?:insufficient|inadequate)(?: tissue)?(?: for diagnosis)?",
    "no_grade": r"(?:(?:that|which) )?(?:(?:can ?not|can't|could not) be (?:graded|scored)|too small to grade"
    r"|too small for grading|(?:not |un|non-?)grad(?:e?able|ed))|(?:gleason|gs|isup|gg) ?x",
    "never_graded": rf"{_UNSUSPECTED}(?:small[- ]cell(?: neuroendocrine)?|neuroendocrine|urothelial)"
    r" carcinoma",
    "tertiary": rf"(?:tertiary|tert\.?|minor|tp|t) ?:? ?{_PATTERN}(?:of )?{_PATTERN}([345])"
    r"|(?<=\d\+\d)\+([345])|\(\+([345])\)",
    "score": r"([345])\+([345])",
    "group": r"(?:(?:who|isup|gg|grade|group|grp)[ /:=.-]*)+([0-5]|iv|v|i{1,3})(?: ?(?:/|of) ?5)?",
    "asap": rf"{_ASAP}|atypical(?: small)?(?: glands| focus)?"
    rf"|suspicious(?: (?:for|of) (?:{_INTRADUCTAL}|{_CANCER}))?",
    "no_cancer": rf"(?:no(?: evidence of)?|without|negative for|free of) (?:invasive )?{_CANCER}{_SEEN}",
    "benign": r"non-?(?:malignant|neoplastic)|nocancer|benign|negative|neg|normal|nem|0\+0(?: ?= ?0)?",
    "other": r"(?:(?:high|low)[- ]?grade |[hl]g[- ]?)?(?:pin|prostatic intraepithelial neoplasia)"
    r"|bph|hyperplasia|atrophy|(?:(?:acute|chronic|granulomatous) )*(?:inflammation|prostatitis)",
    "cancer": rf"(?:(?:acinar|ductal|invasive) )*{_CANCER}|positive",
    "total": r"(10|[6-9])([ab])?(?: ?/ ?10)?",
}
_FILLER = r"gleason|gs|score|sum|grade|with|and|of|the|a|only|focal|prostat(?:e|ic)|tissue|glands|acinar|type"
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "v": "5"}


@dataclass
class Stated:
    """The scores, sums, grade groups and findings that a diagnosis mentions, which may disagree."""

    scores: set[GleasonScore] = field(default_factory=set)
    totals: set[str] = field(default_factory=set)  # such as 7, or 7a
    groups: set[int] = field(default_factory=set)
    tertiary: int | None = None
    words: set[str] = field(default_factory=set)  # the kinds in _PHRASES that hold no number

    def __or__(self, other: "Stated") -> "Stated":
        return Stated(
            self.scores | other.scores,
            self.totals | other.totals,
            self.groups | other.groups,
            self.tertiary or other.tertiary,
            self.words | other.words,
        )

    @property
    def has_grade(self) -> bool:
        """Tell whether a Gleason score, a sum or a grade group of cancer is mentioned."""
        return bool(self.scores or self.totals or self.groups - {0})


def may_be_more_than_benign(text: str) -> bool:
    """Tell whether a text has a word for cancer or atypia, even a negated one."""
    return bool(re.search(rf"{_CANCER}|{_INTRADUCTAL}|asap|atyp|suspicious", text.lower()))


def stated_in(text: str) -> Stated | None:
    """Return what a diagnosis states, or None unless every word of it is understood."""
    rest = re.sub(r" ?\+ ?", "+", " ".join(unicodedata.normalize("NFKC", text).lower().split()))
    rest = re.sub(r"\b(gleason|gs)(?=\d)", r"\1 ", rest)
    if re.search(_AMBIGUOUS, rest):
        return None
    stated = Stated()
    for kind, phrase in _PHRASES.items():
        # Whole words and numbers only. A phrase that starts with a sign may follow anything.
        whole = rf"(?:(?<!\w)|(?=[+(]))(?:{phrase})(?!\w)"
        for match in re.finditer(whole, rest):
            parts = [part for part in match.groups() if part]
            if kind == "score":
                stated.scores.add(GleasonScore(int(parts[0]), int(parts[1])))
            elif kind == "total":
                stated.totals.add("".join(parts))
            elif kind == "group":
                stated.groups.add(int(_ROMAN.get(parts[0], parts[0])))
            elif kind == "tertiary":
                stated.tertiary = int(parts[0])
            elif kind != "remark":
                stated.words.add(kind)
        rest = re.sub(whole, " ", rest)
    is_understood = not re.sub(rf"\b(?:{_FILLER})\b|[\s=(),;:./&+\[\]\u2013-]", "", rest)
    return stated if is_understood and (stated.words or stated.groups or stated.has_grade) else None
