"""Writes the conformance statement: python -m conformance.statement > docs/conformance.md"""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydicom import uid
from pydicom.sr.codedict import Collection
from pydicom.sr.coding import Code

from dicom_io import services
from dicom_io.read.syntaxes import READABLE_SYNTAXES
from dicom_io.write import codes
from dicom_io.write.sop_classes import SOP_CLASSES
from models.base.markdown import markdown_table


def statement() -> str:
    """Return the conformance statement in Markdown, with its tables filled in from the code."""
    slide = uid.VLWholeSlideMicroscopyImageStorage
    query_and_retrieve = services.STUDY_ROOT_FIND, services.STUDY_ROOT_MOVE, services.STUDY_ROOT_GET
    overview = [
        (*_named(services.VERIFICATION), "yes", "yes"),
        (*_named(slide), "`send`; uploaded and committed slides", "yes"),
        *((*_named(sop_class), "yes", "no") for sop_class in dict.fromkeys(SOP_CLASSES.values())),
        (*_named(uid.KeyObjectSelectionDocumentStorage), "rejection notes", "no"),
        (*_named(services.STORAGE_COMMITMENT), "yes", "if turned on"),
        *((*_named(service), "`pull`, the watch", "no") for service in query_and_retrieve),
    ]
    template = Path(__file__).with_name("statement_template.md").read_text("utf-8")
    return template.format(
        overview=markdown_table(("SOP Class", "UID", "SCU", "SCP"), overview),
        syntaxes=markdown_table(("Transfer syntax", "UID"), map(_named, READABLE_SYNTAXES)),
        statuses=markdown_table(
            ("Status", "Meaning"),
            ((f"0x{status:04X}", text) for status, text in services.STATUS_MEANINGS.items()),
        ),
        kinds=markdown_table(
            ("In the settings", "SOP Class"),
            ((f"`{kind}`", sop_class.name) for kind, sop_class in SOP_CLASSES.items()),
        ),
        codes=markdown_table(("Code", "Meaning", "In pydicom's dictionary"), _code_rows()),
        services=services,
    )


def _named(identifier: uid.UID) -> tuple[str, str]:
    """Return a UID's name and its value."""
    return identifier.name, str(identifier)


def _code_rows() -> Iterable[Sequence[str]]:
    """Yield each code that the results use, with its meaning and whether pydicom's dictionary has it."""
    known: set[str] = set()
    for scheme in ("DCM", "SCT", "LN", "UCUM"):
        concepts: Iterable[Code] = Collection(scheme).concepts.values()
        known |= {f"{scheme}:{code.value}" for code in concepts}
    for key, code in sorted(codes.all_codes().items()):
        yield key, code.meaning, "yes" if key in known else "private" if key.startswith("99") else "no"


if __name__ == "__main__":
    sys.stdout.write(statement())
