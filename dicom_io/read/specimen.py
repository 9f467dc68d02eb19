"""A slide's header is read here for what it says of the tissue: where it was cut from, and its stain."""

from collections.abc import Iterator

from pydicom import Dataset

from models.case.identity.identifiers import meant
from models.case.identity.labelling import Labelling
from models.case.identity.origin import Origin, Scan
from models.case.identity.stain_names import other_stain_in

# PS3.16 TID 8001 to 8003.
_IDENTIFIER, _PARENT, _SUBSTANCE = "121041", "111705", ("424361007", "G-C350")

_SCANNER = "Manufacturer", "ManufacturerModelName"


def origin_of(header: Dataset, labelling: Labelling) -> Origin:
    """Return a slide's case, specimen, block and stain, from its header, its barcode and the LIS."""
    described = (header.get(f"{level}Description") for level in ("Series", "Container"))
    stain = "; ".join(stain_texts(header)) or other_stain_in("; ".join(_present(list(described))))
    stated = {"accession": meant(header.get("AccessionNumber")), "stain": stain}
    return labelling.origin(barcode_of(header, labelling), _ancestry(header).model_copy(update=stated))


def barcode_of(header: Dataset, labelling: Labelling) -> str | None:
    """Return the container identifier, unless the site knows only the barcode value beside it."""
    texts = _present([header.get("ContainerIdentifier"), header.get("BarcodeValue")])
    return next(filter(labelling.is_known, texts), texts[0] if texts else None)


def scan_of(header: Dataset) -> Scan:
    """Return a header's scanner, and the UIDs and the time that tell one scan of a slide from another."""
    return Scan(
        specimen_uid=_first(header, "SpecimenDescriptionSequence").get("SpecimenUID") or None,
        frame_of_reference_uid=header.get("FrameOfReferenceUID") or None,
        acquired_at=str(header.get("AcquisitionDateTime") or "") or None,
        scanner=" ".join(filter(None, (str(header.get(name) or "") for name in _SCANNER))) or None,
    )


def _ancestry(header: Dataset) -> Origin:
    """Return the specimen, block and slide that the header's preparation steps name."""
    container = meant(header.get("ContainerIdentifier"))
    if container in (meant(header.get(name)) for name in ("AccessionNumber", "StudyID", "PatientID")):
        container = None  # every slide of the case would have it
    descriptions = header.get("SpecimenDescriptionSequence") or []
    if len(descriptions) != 1:
        return Origin(glass=container)
    itself = meant(descriptions[0].get("SpecimenIdentifier"))
    steps = [{_code(item): item for item in items} for items in _steps(descriptions[0])]
    named = [
        [meant(step[code].get("TextValue")) if code in step else None for code in (_IDENTIFIER, _PARENT)]
        for step in steps
    ]
    # The steps are in the order of the work, so the specimens come from the largest to this one.
    chain = list(dict.fromkeys(name for identifier, parent in named for name in (parent, identifier) if name))
    ancestors = [name for name in chain if name != itself]
    if itself and container and itself != container and not ancestors:
        ancestors = [itself]  # it may be a part or a block
    specimen, block = (ancestors[0], ancestors[-1]) if ancestors else (None, None)
    # With the part alone, its slides may be of several blocks, so none is taken for a level of another.
    return Origin(
        specimen=specimen,
        block=block if len(ancestors) > 1 else None,
        glass=container and f"{container} {itself or ''}".strip(),
    )


def specimen_texts(header: Dataset) -> list[str]:
    """Return the header's texts that say which organ or site the specimen is from."""
    texts = [header.get("BodyPartExamined")]
    for description in header.get("SpecimenDescriptionSequence") or ():
        texts += [description.get(f"Specimen{kind}Description") for kind in ("Short", "Detailed")]
        texts += [
            code.get("CodeMeaning") for code in description.get("PrimaryAnatomicStructureSequence") or ()
        ]
    return _present(texts)


def stain_texts(header: Dataset) -> list[str]:
    """Return one text for each specimen, which lists the substances used in its preparation."""
    texts = []
    for description in header.get("SpecimenDescriptionSequence") or ():
        used = (item for items in _steps(description) for item in items if _code(item) in _SUBSTANCE)
        texts.append(
            ", ".join(
                _present(
                    [
                        item.get("TextValue") or _first(item, "ConceptCodeSequence").get("CodeMeaning")
                        for item in used
                    ]
                )
            )
        )
    return _present(texts)


def description_texts(header: Dataset) -> list[str]:
    """Return the descriptions of the study, the series and the container that are not empty."""
    return _present([header.get(f"{level}Description") for level in ("Study", "Series", "Container")])


def _steps(description: Dataset) -> Iterator[list[Dataset]]:
    """Yield the content items of each preparation step of a specimen."""
    for step in description.get("SpecimenPreparationSequence") or ():
        yield list(step.get("SpecimenPreparationStepContentItemSequence") or ())


def _first(item: Dataset, keyword: str) -> Dataset:
    """Return the first item of a sequence, or an empty one if there is none."""
    return (item.get(keyword) or [Dataset()])[0]  # type: ignore[no-any-return]


def _code(item: Dataset) -> str:
    """Return the code value of a content item's concept name."""
    return str(_first(item, "ConceptNameCodeSequence").get("CodeValue"))


def _present(values: list[object] | list[str]) -> list[str]:
    """Return the values that are not empty, as stripped texts."""
    return [text for value in values if (text := str(value or "").strip())]
