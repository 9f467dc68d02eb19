"""Which case a slide belongs to."""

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
    study_uid: str
    header_accession: str
    barcode_accession: str | None
    patient: Patient

    @property
    def accession_key(self) -> str:
        return identifier_key(meant(self.header_accession) or self.barcode_accession)

    @property
    def agrees(self) -> bool:
        """Whether the barcode leaves the header's accession standing."""
        header, barcode = meant(self.header_accession), self.barcode_accession
        return not (header and barcode) or is_same_accession(header, barcode)


def choose_case(slide: Filing, cases: Mapping[_Case, Sequence[Filing]]) -> _Case | None:
    """One accession and patient is one case, in any number of studies. So is one study."""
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
