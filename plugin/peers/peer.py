"""What both protocols offer. A problem is worded to follow the peer's address, and says what to do."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from models.base.errors import GleasonError

TIMEOUT_S = 30
_ADVICE = (
    (0x0122, 0x0122, "it does not store this kind of object"),
    (0x0124, 0x0124, "let this AE title store there"),
    (0xA700, 0xA7FF, "it is out of resources; see to its disk"),
    (0xA900, 0xA9FF, "it finds the object wrong for its class; its log will say why"),
    (0xC000, 0xCFFF, "it cannot understand the object; its log will say why"),
)


class PeerError(GleasonError):
    """Nothing could be exchanged."""


class Peer(Protocol):
    def ping(self) -> None: ...

    def store(self, paths: Sequence[Path]) -> Iterator[tuple[Path, str | None]]:
        """Each file, with the problem if it was not stored. One refusal holds back no other file."""


def refusal(kind: str, status: int) -> str:
    advice = next((text for low, high, text in _ADVICE if low <= status <= high), "its log will say why")
    return f"refused {kind} with status 0x{status:04X}: {advice}"
