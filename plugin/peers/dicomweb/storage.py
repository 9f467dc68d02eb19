"""A PACS as a destination over STOW-RS.

dicomweb-client would hold each slide in memory, so the body is streamed from disk here.
"""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import requests
from pydicom.errors import InvalidDicomError
from pydicom.filereader import read_file_meta_info

from dicom_io.services import STALL_TIMEOUT_S
from plugin.config.settings import Destination, Settings
from plugin.peers.dicomweb.session import MULTIPART, WebSession, http_problem, worded_faults
from plugin.peers.multipart import CHUNK_BYTES
from plugin.peers.peer import Outcomes, PeerError, RefusedError, storage_problem

_INSTANCE, _FAILED, _FAILURE_REASON = "00080018", "00081198", "00081197"
_PROCESSING_FAILURE = 0x0110
_ANSWER_TIMEOUT_S = 600  # a PACS files a large slide before it answers
_SLOWEST_BYTES_PER_S = 1e6
_NO_DICOM_ANSWER = ValueError, LookupError, TypeError, AttributeError, ElementTree.ParseError


@dataclass(frozen=True)
class _Upload:
    """One file as a multipart body. Its length is known, since not every server takes a chunked one."""

    path: Path
    boundary: str

    @property
    def _ends(self) -> tuple[bytes, bytes]:
        """The bytes before and after the file."""
        start = f"--{self.boundary}\r\nContent-Type: application/dicom\r\n\r\n"
        return start.encode(), f"\r\n--{self.boundary}--\r\n".encode()

    def __len__(self) -> int:
        return sum(map(len, self._ends)) + self.path.stat().st_size

    def __iter__(self) -> Iterator[bytes]:
        yield self._ends[0]
        with self.path.open("rb") as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")
        yield self._ends[1]


@dataclass(frozen=True)
class WebPeer:
    """A destination at a DICOMweb URL."""

    destination: Destination
    settings: Settings

    def ping(self) -> None:
        """Search for one study, and raise PeerError if that fails. A service that has no search passes."""
        with WebSession(self.destination, self.settings.tls) as session, worded_faults():
            status = session.get(f"{self.destination.address}/studies", params={"limit": 1}).status_code
        if status not in (200, 204, 405, 501):
            raise (RefusedError if status in (400, 403, 404) else PeerError)(http_problem(status))

    def store(self, paths: Sequence[Path]) -> Outcomes:
        """Send each file in a request of its own, and yield it with its problem, if any."""
        for path in paths:
            try:
                yield path, self._store(path)
            except (OSError, InvalidDicomError) as error:
                yield path, f"was not sent a file that cannot be read: {error}"

    def _store(self, path: Path) -> str | None:
        """Send one file, and return its problem, if any."""
        meta, body = read_file_meta_info(path), _Upload(path, uuid.uuid4().hex)
        wait_s = min(2 * STALL_TIMEOUT_S + len(body) / _SLOWEST_BYTES_PER_S, _ANSWER_TIMEOUT_S)
        with WebSession(self.destination, self.settings.tls) as session, worded_faults():
            response = session.post(
                f"{self.destination.address}/studies",
                body,
                headers={"Content-Type": f"{MULTIPART}; boundary={body.boundary}"},
                timeout=(STALL_TIMEOUT_S, wait_s),
            )
            if reason := _failure_reason(response):
                return storage_problem(meta.MediaStorageSOPClassUID, reason)
            # A login page answers 200 too, so a web page counts only if the object can then be found.
            is_stored = response.status_code in (200, 201, 202, 204) and (
                not _is_web_page(response) or self._has(session, meta.MediaStorageSOPInstanceUID)
            )
        return None if is_stored else http_problem(response.status_code)

    def _has(self, session: WebSession, sop_uid: str) -> bool:
        """Tell whether a search finds this object in the archive."""
        response = session.get(f"{self.destination.address}/instances", params={"SOPInstanceUID": sop_uid})
        with suppress(*_NO_DICOM_ANSWER):
            return any(match[_INSTANCE]["Value"] == [sop_uid] for match in response.json())
        return False


def _is_web_page(response: requests.Response) -> bool:
    """Tell whether an answer is HTML, and not DICOM's XML under a wrong content type."""
    start = response.content.lstrip()[:1024].lower()
    is_html = "html" in response.headers.get("Content-Type", "").lower() and b"<" in start
    return (is_html or b"<html" in start) and b"<nativedicommodel" not in start


def _failure_reason(response: requests.Response) -> int | None:
    """Return the Failure Reason of a STOW-RS answer in JSON or XML, or None if it lists no failure."""
    with suppress(*_NO_DICOM_ANSWER):
        answer = response.json()
        failed = (answer[0] if isinstance(answer, list) else answer)[_FAILED]["Value"][0]
        return int((failed.get(_FAILURE_REASON, {}).get("Value") or [0])[0]) or _PROCESSING_FAILURE
    with suppress(*_NO_DICOM_ANSWER):
        item = ElementTree.fromstring(response.content).findall(f"*[@tag='{_FAILED}']/{{*}}Item")[0]
        return int(item.findtext(f"*[@tag='{_FAILURE_REASON}']/{{*}}Value") or 0) or _PROCESSING_FAILURE
    return None
