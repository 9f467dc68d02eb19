"""Decides which case a slide belongs to."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from models.case.identity.identifiers import (
    Patient,
    are_different_patients,
    identifier_key,
    is_same_accession,
    meant,
)

_Case = TypeVar("_Case")


class Filing(NamedTuple):
    """What a slide says of its case: its study, its accessions and its patient."""

    study_uid: str
    header_accession: str
    barcode_accession: str | None
    patient: Patient

    @property
    def accession_key(self) -> str:
        """The key of the accession that it is filed under: the header's, or else the barcode's."""
        return identifier_key(meant(self.header_accession) or self.barcode_accession)

    @property
    def agrees(self) -> bool:
        """Whether the barcode leaves the header's accession standing."""
        header, barcode = meant(self.header_accession), self.barcode_accession
        return not (header and barcode) or is_same_accession(header, barcode)

    @property
    def claimed_key(self) -> str:
        """The key of the accession that the slide itself claims: its barcode's, if the header disagrees."""
        return self.accession_key if self.agrees else identifier_key(self.barcode_accession)


def group_into_cases(slides: Sequence[Filing]) -> list[list[int]]:
    """Sort slides into cases as if they came one by one, and return the indices of each case's slides."""
    cases: list[list[int]] = []
    near: dict[str, set[int]] = defaultdict(set)  # by study, and by accession
    alike = Counter((slide.study_uid, slide.accession_key) for slide in slides)
    # Slides that name their patient go first, so that those that do not can find them. A study's usual
    # accession goes before a stray's, which would otherwise draw the whole study into its own case.
    for index, slide in sorted(
        enumerate(slides),
        key=lambda pair: (not any(pair[1].patient), -alike[pair[1].study_uid, pair[1].accession_key]),
    ):
        keys = [key for key in (slide.study_uid, slide.accession_key) if key]
        candidates = sorted({number for key in keys for number in near[key]})
        known = {number: [slides[other] for other in cases[number]] for number in candidates}
        if (number := choose_case(slide, known)) is None:
            number = len(cases)
            cases.append([])
        cases[number].append(index)
        for key in keys:
            near[key].add(number)
    return cases


def choose_case(slide: Filing, cases: Mapping[_Case, Sequence[Filing]]) -> _Case | None:
    """Return the case that a slide joins, or None if it begins a new one.

    One accession and patient is one case, in any number of studies. So is one study.
    """
    key = slide.accession_key
    of_study = [
        case for case, known in cases.items() if any(other.study_uid == slide.study_uid for other in known)
    ]
    of_accession = [
        case
        for case, known in cases.items()
        if key and any(other.accession_key == key and _may_share_a_patient(slide, other) for other in known)
    ]
    if key and not meant(slide.header_accession):
        # A scanner that knows no accessions may put a whole rack into one study.
        of_study = [case for case in of_study if {other.accession_key for other in cases[case]} <= {"", key}]
    if of_study:
        return next((case for case in of_study if case in of_accession), of_study[0])
    is_ambiguous = len(of_accession) > 1 and not any(slide.patient)
    return of_accession[0] if of_accession and not is_ambiguous else None


def _may_share_a_patient(slide: Filing, other: Filing) -> bool:
    return not are_different_patients([slide.patient, other.patient])
