"""What a PACS offers for query and retrieve, by DIMSE or by DICOMweb."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Protocol

from pydicom import Dataset

from dicom_io.services.pynetdicom_internals import ReceivedFile


class QueryLevel(StrEnum):
    STUDY = "STUDY"
    SERIES = "SERIES"
    IMAGE = "IMAGE"


class InstanceUids(NamedTuple):
    study: str
    series: str
    sop: str


class Inbox(Protocol):
    """Where retrieved instances go."""

    def new_file(self) -> ReceivedFile: ...

    def take(self, path: Path) -> int:
        """A file that is whole. Gives a C-STORE status."""


class Archive(Protocol):
    def find(self, level: QueryLevel, keys: Mapping[str, str]) -> list[Dataset]:
        """An empty value asks for that attribute. RefusedError if the answer is not known to be whole."""

    def headers(self, study_uid: str, series_uid: str) -> list[Dataset]:
        """Those of a series' instances, with their pixel spacing if the PACS tells it."""

    def retrieve(self, uids: InstanceUids) -> None:
        """Into the inbox, in the transfer syntax that the PACS has it in."""

    def close(self) -> None: ...
