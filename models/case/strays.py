"""Finds the slides that lie in other cases and may belong to this one. They keep it from being benign."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from models.base.reasons import Reason, ReasonCode
from models.case.identity.identifiers import accession_keys_within, are_different_patients, identifier_key
from models.case.slides import NAMELESS, CaseSlide, case_patient

_MISFILED = ReasonCode.CONFLICTING_IDENTITY.because("its header puts it into another case")


class Neighbour(NamedTuple):
    """A slide of another case, with that case's accession."""

    slide: CaseSlide
    filed_under: str | None


def strays_of(
    accession: str | None, slides: Sequence[CaseSlide], neighbours: Iterable[Neighbour]
) -> Iterator[tuple[str, Reason]]:
    """Yield the name of each neighbour that may belong to the case of these slides, with the reason.

    Such a slide claims the case's accession. Or it has none, and either its barcode holds this one without
    fitting the site's pattern, or it names no patient and was scanned in the same rack.
    """
    if not (key := identifier_key(accession)):
        return
    barcodes = {identifier_key(slide.barcode) for slide in slides} - {""}
    studies, patient = {slide.study_uid for slide in slides} - {""}, case_patient(slides)
    for other, filed_under in neighbours:
        if other.accession:
            is_misfiled = other.filing.claimed_key == key != identifier_key(filed_under)
            if is_misfiled and identifier_key(other.barcode) not in barcodes:
                yield other.name, _MISFILED
        elif not other.is_excluded:
            holds_accession = key in accession_keys_within(other.barcode)
            if (other.is_nameless and other.study_uid in studies) or (
                holds_accession and not are_different_patients([patient, other.patient])
            ):
                yield other.name, NAMELESS
