"""Works out what the LIS's order lets a case expect."""

from collections import defaultdict
from collections.abc import Sequence

from models.case.identity.identifiers import identifier_key
from models.case.identity.labelling import Labelling, OrderLine
from models.case.identity.stain_names import is_other_stain
from models.case.slides import CaseSlide


def names_its_slides(order: Sequence[OrderLine]) -> bool:
    """Tell whether an order lists every slide, so that the case is whole once they are there.

    A list of specimens leaves their levels open.
    """
    with_slides = {identifier_key(line.specimen) for line in order if line.container}
    return bool(with_slides) and all(identifier_key(line.specimen) in with_slides for line in order)


def missing_lines(
    order: Sequence[OrderLine], slides: Sequence[CaseSlide], labelling: Labelling
) -> dict[OrderLine, str]:
    """Return the ordered H&E slides, or whole specimens, that have not come, each with its name."""
    barcodes = {identifier_key(slide.barcode) for slide in slides}
    specimens = {identifier_key(slide.origin.specimen) for slide in slides if not slide.origin.is_other_stain}
    wanted = [line for line in order if not is_other_stain(line.stain, labelling.he_names)]
    specimens |= {identifier_key(line.specimen) for line in wanted if line.container}
    return {
        line: line.container or f"specimen {line.specimen}"
        for line in wanted
        if (
            identifier_key(line.container) not in barcodes
            if line.container
            else identifier_key(line.specimen) not in specimens
        )
    }


def cores_submitted(order: Sequence[OrderLine]) -> int | None:
    """Return how many cores were submitted, if the order says so for every specimen."""
    by_specimen: dict[str, dict[str, int]] = defaultdict(dict)
    for line in order:
        blocks = by_specimen[identifier_key(line.specimen)]
        if line.cores is not None:
            blocks[identifier_key(line.block)] = max(blocks.get(identifier_key(line.block), 0), line.cores)
    if not by_specimen or not all(by_specimen.values()):
        return None
    return sum(map(_of_specimen, by_specimen.values()))


def _of_specimen(by_block: dict[str, int]) -> int:
    """Return a specimen's cores.

    A number on every slide's row is the specimen's, and others add up by block.
    """
    numbers = list(by_block.values())
    return by_block.get("") or (numbers[0] if len(set(numbers)) == 1 else sum(numbers))
