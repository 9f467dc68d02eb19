"""A candidate is a stored result that a row of the lab's table may be about. It is found by name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from models.case.identity.identifiers import identifier_key, is_same_accession
from models.grading.decision import ModelIdentity
from models.grading.findings import Findings
from training.data.predictions import ShownSlide

_SLIDE_FILE = re.compile(
    r"(?:.*/)?(.+?)(?:\.ome)?\.(?:tiff?|svs|ndpi|mrxs|scn|bif|dcm|zip|png|jpe?g)", re.IGNORECASE
)


@dataclass(frozen=True)
class CandidateSlide:
    """One slide's stored findings, with the model and scanner behind them."""

    findings: Findings
    shown: ShownSlide
    model: ModelIdentity
    scanner: str = ""
    fingerprint: str | None = None


@dataclass(frozen=True, eq=False)
class Candidate:
    """A slide with all its scans, a specimen or a case, as the product reports it."""

    name: str
    identifiers: Sequence[str]
    paths: Sequence[str]  # with forward slashes
    accession: str | None
    patient_id: str | None
    slides: Sequence[CandidateSlide]  # that count
    isup: int | None  # None if it is suspicious, or was not assessed
    cancer_length_mm: float | None
    reason: str = ""
    is_other_stain: bool = False
    folder: str = ""  # tells it from another of its name
    is_suspicious: bool = False


class Index:
    """An index that finds candidates by their identifiers and by the ends of their paths."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        # Then by accession, since thousands of cases each have a specimen A.
        self._by_key: dict[tuple[str, str], dict[str | None, list[Candidate]]] = defaultdict(dict)
        self._by_number: dict[str, set[str]] = defaultdict(set)
        for candidate in candidates:
            tails = [tail for path in candidate.paths for tail in _tails(path)]
            keys = set()
            for kind, names in (("identifier", candidate.identifiers), ("path", tails)):
                keys |= {(kind, name) for name in names} | {
                    (f"loose {kind}", identifier_key(name)) for name in names
                }
            for key in keys:
                self._by_key[key].setdefault(candidate.accession, []).append(candidate)
            if candidate.accession:
                self._by_number[_last_part(candidate.accession)].add(candidate.accession)

    def accessions_like(self, accession: str) -> list[str]:
        """Return the candidates' accession numbers that may be other spellings of this one."""
        similar = self._by_number.get(_last_part(accession), ())
        return sorted(known for known in similar if is_same_accession(known, accession))

    def find(self, name: str, accession: str | None = None) -> tuple[int, list[Candidate]]:
        """Return how loosely the name matches (0 is letter for letter), and the closest candidates.

        With an accession, candidates of other cases are left out.
        """
        path = name.replace("\\", "/").removeprefix("./").rstrip("/")
        number = re.sub(r"^(\d+)\.0$", r"\1", name)  # as a spreadsheet may save a barcode
        stem = match[1] if (match := _SLIDE_FILE.fullmatch(path)) else ""
        keys = (
            ("identifier", name),
            ("path", path),
            ("loose identifier", identifier_key(number)),
            ("loose path", identifier_key(path)),
            ("identifier", stem),
            ("loose identifier", identifier_key(stem)),
        )
        for looseness, key in enumerate(keys):
            by_case = self._by_key.get(key, {}) if key[1] else {}
            cases = [*self.accessions_like(accession), None] if accession and by_case else by_case
            if found := [candidate for case in cases for candidate in by_case.get(case, ())]:
                return looseness, found
        return 0, []


def _last_part(accession: str) -> str:
    """Return the last part of an accession number, which all its spellings share."""
    return identifier_key(accession).rpartition(" ")[2]


def _tails(path: str) -> list[str]:
    """Return the path, and what is left of it after each of its slashes."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
