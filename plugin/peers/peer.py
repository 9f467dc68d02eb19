"""The interface that every kind of destination offers, and the meaning of a PACS's storage statuses.

A problem is a text that follows the peer's address, such as "does not answer", and says what to do.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from pydicom.uid import UID, KeyObjectSelectionDocumentStorage

from models.base.errors import GleasonError
from plugin.config.settings import Destination, Settings

Outcomes = Iterator[tuple[Path, str | None]]  # each file, with its problem if it was not stored

# "Duplicate SOP Instance" of PS3.7 annex C, and the failure reason that Azure's service gives for one.
_ALREADY_STORED = 0x0111, 45070
# dcm4chee's own statuses lie in the standard's range for "out of resources". See its StoreService.
_DUPLICATE_NOTE, _REJECTED_BEFORE, _NO_SUCH_OBJECT, _ALREADY_REJECTED = 0xA770, 0xA771, 0xA772, 0xA774
_ADVICE = (
    (0x0122, 0x0122, "it does not store this kind of object"),
    (0x0124, 0x0124, "let this AE title store there"),
    (0xA771, 0xA771, "this object has been rejected there; analyse the slide again for a new one"),
    (0xA773, 0xA773, "it holds an object of another class under a UID that this note names"),
    (0xA775, 0xA776, "its retention policy forbids this rejection"),
    (0xA777, 0xA777, "it wants a patient ID"),
    (0xA778, 0xA779, "it knows this study or patient under other attributes"),
    (0xA700, 0xA7FF, "it is out of resources; see to its disk"),
    (0xA900, 0xA9FF, "it finds the object wrong for its class; its log will say why"),
    (0xC000, 0xCFFF, "it cannot understand the object; its log will say why"),
)


class ContentFault(str):
    """A problem with what was sent, so that sending the same again cannot help."""


class NothingToReject(str):
    """A rejection note's problem: an object that it names is rejected already, or is gone."""


class PeerError(GleasonError):
    """Nothing could be exchanged with the peer."""


class RefusedError(PeerError):
    """The peer is there, but would not give what was asked of it. Other requests may succeed."""


class PortError(GleasonError):
    """A port cannot be listened on, perhaps only for now."""


class Peer(Protocol):
    """A destination that takes files.

    A new kind is a class like this, and a line in PROTOCOLS of plugin/config/addresses.py.
    """

    def __init__(self, destination: Destination, settings: Settings) -> None: ...

    def ping(self) -> None:
        """Raise PeerError unless the peer answers. Nothing is stored."""

    def store(self, paths: Sequence[Path]) -> Outcomes:
        """Send each file, and yield it with its problem, if any. One refusal holds back no other file.

        Only a problem's first line is logged. Words that may name a patient follow it.
        """


def storage_problem(sop_class: UID, status: int) -> str | None:
    """Return the problem that a failure status of C-STORE or STOW-RS stands for.

    There is none if the status says that the peer has the object already.
    """
    is_note = sop_class == KeyObjectSelectionDocumentStorage
    if status in _ALREADY_STORED or (is_note and status == _DUPLICATE_NOTE):
        return None
    if is_note and status in (_NO_SUCH_OBJECT, _ALREADY_REJECTED):
        return NothingToReject(f"answered 0x{status:04X}: an object that the note names is rejected or gone")
    problem = refusal(sop_class.name, status)
    return ContentFault(problem) if status == _REJECTED_BEFORE else problem


def refusal(kind: str, status: int) -> str:
    """Describe a refusal with its DICOM status, and say what to do about it."""
    advice = next((text for low, high, text in _ADVICE if low <= status <= high), "its log will say why")
    return f"refused {kind} with status 0x{status:04X}: {advice}"
