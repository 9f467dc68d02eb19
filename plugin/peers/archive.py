"""What a PACS offers for query and retrieve, by DIMSE or by DICOMweb, and how its answers are read."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Protocol

from pydicom import Dataset

from dicom_io.services.pynetdicom_internals import ReceivedFile
from plugin.peers.peer import RefusedError

SLIDE_MODALITY = "SM"
MOST_MATCHES = 5000  # of one search, since all are held in memory


class QueryLevel(StrEnum):
    """A level of the Study Root model."""

    STUDY = "STUDY"
    SERIES = "SERIES"
    IMAGE = "IMAGE"


class InstanceUids(NamedTuple):
    """The three UIDs by which an instance is retrieved."""

    study: str
    series: str
    sop: str


class CutShortError(RefusedError):
    """A search has ended before its last match. The matches that came before are good."""

    def __init__(self, cause: str, matches: list[Dataset]) -> None:
        super().__init__(cause)
        self.matches = matches


class Inbox(Protocol):
    """The place where retrieved instances go."""

    def new_file(self) -> ReceivedFile:
        """Return a file to receive an instance into."""

    def take(self, path: Path) -> int:
        """Take a file that has been received whole, and return a C-STORE status."""


class Archive(Protocol):
    """A PACS that can be searched and retrieved from. If it is not reached, PeerError is raised."""

    def find(self, level: QueryLevel, keys: Mapping[str, str]) -> list[Dataset]:
        """Return the matches of a search, in which an empty value asks for that attribute.

        It raises RefusedError if the PACS says that there are more. Not every PACS says so.
        """

    def headers(self, study_uid: str, series_uid: str) -> list[Dataset]:
        """Return the headers of a series' instances, with their pixel spacing if the PACS tells it."""

    def retrieve(self, uids: InstanceUids) -> None:
        """Fetch an instance into the inbox, in the transfer syntax that the PACS has it in."""

    def close(self) -> None:
        """End the connection."""


class Answer(NamedTuple):
    """The matches of a search, with the cause if the PACS has refused some or all of them."""

    matches: list[Dataset]
    refusal: str = ""


def ask(archive: Archive, level: QueryLevel, keys: Mapping[str, str]) -> Answer:
    """Search, and keep the matches that came before a refusal."""
    try:
        return Answer(archive.find(level, keys))
    except CutShortError as error:
        return Answer(error.matches, str(error))
    except RefusedError as error:
        return Answer([], str(error))


def text_of(match: Dataset, keyword: str) -> str:
    """Return an attribute of a match as text, which is empty if the attribute is absent."""
    return str(match.get(keyword) or "").strip()


def day_of(match: Dataset, keyword: str) -> date | None:
    """Return an attribute of a match as a date, or None if it is none."""
    with suppress(ValueError):
        return date.fromisoformat(text_of(match, keyword).replace(".", ""))
    return None


def count_of(match: Dataset, keyword: str) -> int | None:
    """Return an attribute of a match as a number, or None if it is none."""
    with suppress(ValueError):
        return int(text_of(match, keyword))
    return None
