"""What every kind of destination offers. A problem follows the peer's address, and says what to do."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from models.base.errors import GleasonError
from plugin.config.settings import Destination, Settings

# "Duplicate SOP Instance" of PS3.7 annex C, and the failure reason that Azure's service gives for one.
ALREADY_STORED = 0x0111, 45070
_ADVICE = (
    (0x0122, 0x0122, "it does not store this kind of object"),
    (0x0124, 0x0124, "let this AE title store there"),
    (0xA700, 0xA7FF, "it is out of resources; see to its disk"),
    (0xA900, 0xA9FF, "it finds the object wrong for its class; its log will say why"),
    (0xC000, 0xCFFF, "it cannot understand the object; its log will say why"),
)


class PeerError(GleasonError):
    """Nothing could be exchanged."""


class RefusedError(PeerError):
    """The peer is there, but would not give what was asked of it. Other requests may succeed."""


class PortError(GleasonError):
    """A port cannot be listened on, perhaps only for now."""


class Peer(Protocol):
    """A new kind is a class like this, and a line in PROTOCOLS of plugin/config/addresses.py."""

    def __init__(self, destination: Destination, settings: Settings) -> None: ...

    def ping(self) -> None: ...

    def store(self, paths: Sequence[Path]) -> Iterator[tuple[Path, str | None]]:
        """Each file, with the problem if it was not stored. One refusal holds back no other file.

        Only a problem's first line is logged. Words that may name a patient follow it.
        """


@runtime_checkable
class CorrectingPeer(Protocol):
    """One that must be told which summaries replace one that it has had."""

    def report(
        self, paths: Sequence[Path], corrections: Collection[Path]
    ) -> Iterator[tuple[Path, str | None]]: ...


def refusal(kind: str, status: int) -> str:
    advice = next((text for low, high, text in _ADVICE if low <= status <= high), "its log will say why")
    return f"refused {kind} with status 0x{status:04X}: {advice}"
