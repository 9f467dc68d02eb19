"""Compares identifiers and names that different systems spell differently."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

_JUNK = r"\W*|[0\W]*|unkn?own.*|none|n/?a|null|anonym.*|empty|default|(slide|specimen|container)[\W_]*\d*"


def meant(value: object) -> str | None:
    """Return an identifier as text, or None if it is only a placeholder such as "unknown"."""
    text = str(value or "").strip()
    return None if re.fullmatch(_JUNK, text, re.IGNORECASE) else text


@lru_cache(maxsize=4096)
def identifier_key(text: str | None) -> str:
    """Return a key that is the same for all spellings of an identifier, such as "S26-001" and "s26 1".

    A spreadsheet drops zeros, and a barcode has other dashes.
    """
    parts = re.findall(r"\d+|[^\W\d_]+", (text or "").casefold())
    return " ".join(part.lstrip("0") or "0" if part.isdecimal() else part for part in parts)


def natural_order(text: str) -> list[tuple[int, int | str]]:
    """Return a key to sort names by, under which B2 comes before B10."""
    return [(0, int(part)) if part.isdecimal() else (1, part) for part in identifier_key(text).split()]


def is_same_accession(first: str, second: str) -> bool:
    """Tell whether two texts name one accession.

    A barcode may leave out the dashes, or a prefix such as the lab or the year.
    """
    shorter, longer = sorted((identifier_key(first), identifier_key(second)), key=len)
    undivided = {re.sub(r"[\W_]", "", text.casefold()) for text in (first, second)}
    return f" {longer}".endswith(f" {shorter}") or len(undivided) == 1


class Patient(NamedTuple):
    """A patient's ID and name as a DICOM header gives them. Either may be empty."""

    id: str = ""
    name: str = ""


def are_different_patients(patients: Iterable[Patient]) -> bool:
    """Tell whether these cannot all be one person.

    Names are spelt in many ways, so they count only where an ID is lacking.
    """
    known = set(patients)
    ids, names = {patient.id for patient in known}, {patient.name for patient in known}
    return len(ids - {""}) > 1 or (not all(map(meant, ids)) and len(names - {""}) > 1)


def accession_keys_within(barcode: str | None) -> set[str]:
    """Return the key of every accession that a barcode could hold: each run of its letters and numbers."""
    parts = identifier_key(barcode).split()
    return {" ".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end)}
