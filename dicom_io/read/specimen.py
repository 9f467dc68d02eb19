"""What a slide's header says of its tissue: where it was cut from, and how it was stained."""

import re
from collections.abc import Iterator

from pydantic import BaseModel, ConfigDict
from pydicom import Dataset

# PS3.16 TID 8001 to 8003.
_IDENTIFIER, _PARENT, _SUBSTANCE = "121041", "111705", ("424361007", "G-C350")
_JUNK = r"\W*|[0\W]*|unkn?own.*|none|n/?a|null|anonym.*|empty|default|(slide|specimen|container)[\W_]*\d*"


class Origin(BaseModel):
    """None is not known. Slides of one block are levels; slides with one `glass` are rescans."""

    model_config = ConfigDict(frozen=True)

    specimen: str | None = None
    block: str | None = None
    glass: str | None = None


def origin_of(header: Dataset) -> Origin:
    container = meant(header.get("ContainerIdentifier"))
    if container in (meant(header.get(name)) for name in ("AccessionNumber", "StudyID", "PatientID")):
        container = None  # every slide of the case would have it
    descriptions = header.get("SpecimenDescriptionSequence") or []
    if len(descriptions) != 1:
        return Origin(glass=container)
    own = meant(descriptions[0].get("SpecimenIdentifier"))
    steps = [{_code(item): item for item in items} for items in _steps(descriptions[0])]
    named = [
        [meant(step[code].get("TextValue")) if code in step else None for code in (_IDENTIFIER, _PARENT)]
        for step in steps
    ]
    # The steps are in the order of the work, so the specimens come from the largest to this one.
    chain = list(dict.fromkeys(name for identifier, parent in named for name in (parent, identifier) if name))
    ancestors = [name for name in chain if name != own]
    if own and container and own != container and not ancestors:
        ancestors = [own]  # it may be a part or a block
    specimen, block = (ancestors[0], ancestors[-1]) if ancestors else (None, None)
    # With the part alone, its slides may be of several blocks, so none is taken for a level of another.
    return Origin(
        specimen=specimen,
        block=block if len(ancestors) > 1 else None,
        glass=container and f"{container} {own or ''}".strip(),
    )


def specimen_texts(header: Dataset) -> list[str]:
    texts = [header.get("BodyPartExamined")]
    for description in header.get("SpecimenDescriptionSequence") or ():
        texts += [description.get(f"Specimen{kind}Description") for kind in ("Short", "Detailed")]
        texts += [
            code.get("CodeMeaning") for code in description.get("PrimaryAnatomicStructureSequence") or ()
        ]
    return _present(texts)


def stain_texts(header: Dataset) -> list[str]:
    """All the stains of a specimen make one text."""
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
    return _present([header.get(f"{level}Description") for level in ("Study", "Series", "Container")])


def _steps(description: Dataset) -> Iterator[list[Dataset]]:
    for step in description.get("SpecimenPreparationSequence") or ():
        yield list(step.get("SpecimenPreparationStepContentItemSequence") or ())


def _first(item: Dataset, keyword: str) -> Dataset:
    return (item.get(keyword) or [Dataset()])[0]  # type: ignore[no-any-return]


def _code(item: Dataset) -> str:
    return str(_first(item, "ConceptNameCodeSequence").get("CodeValue"))


def meant(value: object) -> str | None:
    """An identifier, unless it is a placeholder."""
    text = str(value or "").strip()
    return None if re.fullmatch(_JUNK, text, re.IGNORECASE) else text


def _present(values: list[object] | list[str]) -> list[str]:
    return [text for value in values if (text := str(value or "").strip())]
