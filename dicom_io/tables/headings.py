"""This module works out which column of a table holds what, whatever the lab calls it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from models.base.errors import DataError

Chosen = Mapping[str, str]  # the heading that --column gives a column; an empty one leaves it out

_ID = "(id|identifier|no|nr|num|number|name|label|code)?"
_TUMOUR = "(tumou?r|cancer|carcinoma|ca|pca)"
_FINAL = "(final|reported|reference|pathologists?|highest|worst)?"
# Without spaces or signs. Of several identifiers the one that comes first here is taken.
_HEADINGS = {
    "slide": (
        "(slide|image|scan|wsi)?(file|filename|filepath)|path",
        f"(slide|container)?barcode{_ID}",
        f"(slide|glass|container|image|scan|wsi){_ID}|series(instance)?uid",
    ),
    "patient": (
        "(patient)?mrn|(medicalrecord|hospital|nhs)(no|number)",
        "(patient|pat|pt|subject|participant)(id|identifier|no|nr|num|number|code)|pid|pseudonym|subject",
    ),
    "case": (f"(accession|acc){_ID}", f"(case|lab|pathology|histology)(id|no|nr|num|number)|case{_ID}"),
    "specimen": (f"(specimen)?(part|jar|pot|vial)({_ID}|letter)", f"specimen({_ID}|letter)"),
    "gleason_score": (f"{_FINAL}(gleason(score|grade|sum|patterns?)?|gs)",),
    "primary_pattern": ("(gleason)?primary(gleason)?(pattern|grade)?|gleason(pattern)?1",),
    "secondary_pattern": ("(gleason)?secondary(gleason)?(pattern|grade)?|gleason(pattern)?2",),
    "isup": (f"{_FINAL}((who|isup|gleason)*(gradegroup|gg)(who|isup|gg)*|(who|isup)+(grade|group)?|grade)",),
    "diagnosis": (f"{_FINAL}(histological|histologic|pathology)?(diagnosis|dx)|result|histology|findings?",),
    "cancer_length_mm": (
        f"(total)?({_TUMOUR}(length|extent|size)|(length|extent)of{_TUMOUR}|linearextent)(in)?([mc]m)?"
        f"|{_TUMOUR}(in)?[mc]m|mm(of)?{_TUMOUR}",
    ),
    "source": ("lab|laboratory|hospital|institution|centre|center|dataprovider",),
    "scanner": (f"scanner({_ID}|model|type)",),
}
_ANY_WILL_DO = "slide", "patient", "case", "specimen", "source", "scanner"
_VAGUE = "case", "specimen"  # beside Accession or Part, these hold a running number or the kind of tissue
_AS_NAMED = "annotation", "split", "um_per_px", "cancer_probability", "predicted_isup", "predicted_length_mm"


@dataclass
class Header:
    """The position of each of a table's columns, under the name that the product knows it by."""

    positions: dict[str, int] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)  # how the table spells a column
    synonyms: dict[str, list[str]] = field(default_factory=dict)  # other columns that mean the same
    unclear: dict[str, str] = field(default_factory=dict)  # why a column cannot be read

    @classmethod
    def of(cls, headings: Sequence[str], chosen: Chosen | None) -> "Header":
        """Match a table's headings to the known columns, letting those `chosen` by the user win.

        If `chosen` is None, each heading stands for itself alone.
        """
        header, names = cls(), [plain_heading(heading) for heading in headings]
        columns, chosen = ({}, {}) if chosen is None else ({**_HEADINGS, **chosen}, chosen)
        taken = {plain_heading(heading) for heading in chosen.values()}
        for position, name in enumerate(names):
            if name and name not in chosen and name not in taken:
                header.positions[name] = position
                if names.count(name) > 1:
                    header.unclear[name] = f"has the column {name} twice"
        for column in columns:
            if column in chosen:
                found = _as_chosen(headings, chosen[column])
            else:
                found = [at for at in _meaning(column, headings) if names[at] not in taken]
                header.synonyms[column] = [names[at] for at in found]
            if found and (column not in header.positions or column in _VAGUE):
                header.positions[column], header.renamed[column] = found[0], headings[found[0]]
                if len(found) > 1 and (column in chosen or column not in _ANY_WILL_DO):
                    options = " or ".join(repr(headings[at]) for at in found)
                    header.unclear[column] = f"may have {column} in {options}; choose with --column"
        return header


def chosen_columns(options: Sequence[str] | None) -> Chosen:
    """Read the --column options, such as `slide=Glass no.`, as a heading for each column."""
    chosen = {}
    for option in options or ():
        name, sign, heading = option.partition("=")
        column = plain_heading(name)
        if column not in _HEADINGS:
            column = next((known for known in _HEADINGS if _meaning(known, [name])), column)
        if not sign or not (column in (*_HEADINGS, *_AS_NAMED) or column.startswith("rater")):
            raise DataError(
                f"--column takes NAME=HEADING, unlike {option!r}. "
                f"NAME is one of {', '.join((*_HEADINGS, *_AS_NAMED))}, rater_1, rater_2 and so on"
            )
        chosen[column] = heading.strip()
    return chosen


def plain_heading(heading: str) -> str:
    """Return a heading's words in lower case, joined by underscores."""
    return "_".join(re.findall(r"[^\W_]+", heading.lower()))


def _as_chosen(headings: Sequence[str], wanted: str) -> list[int]:
    """Return the positions of the wanted heading: spelt exactly, or else apart from case and signs."""
    exact = [at for at, heading in enumerate(headings) if wanted and heading == wanted]
    name = plain_heading(wanted)
    return exact or [at for at, heading in enumerate(headings) if name and plain_heading(heading) == name]


def _meaning(column: str, headings: Sequence[str]) -> list[int]:
    """Return the positions of the headings that are usual names for this column, the best first."""
    without_range = (re.sub(r"\(\s*\d\s*-\s*\d+\s*\)", "", heading) for heading in headings)
    words = [plain_heading(heading.replace("%", " percent ")).replace("_", "") for heading in without_range]
    found = (at for form in _HEADINGS[column] for at, word in enumerate(words) if re.fullmatch(form, word))
    return list(dict.fromkeys(found))
