"""STOW-RS, QIDO-RS and WADO-RS, as their user. Slides are streamed, never held in memory."""

import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import requests
from pydicom.errors import InvalidDicomError
from pydicom.filereader import read_file_meta_info
from pydicom.uid import VLWholeSlideMicroscopyImageStorage

from models.base.files import new_file
from plugin.config.settings import Destination, Tls
from plugin.peers.multipart import CHUNK_BYTES, MultipartError, split_parts
from plugin.peers.peer import TIMEOUT_S, PeerError, refusal

_JSON = "application/dicom+json"
_MULTIPART = 'multipart/related; type="application/dicom"'
_STUDY, _SERIES, _INSTANCE, _CLASS = "0020000D", "0020000E", "00080018", "00080016"
_ACCESSION, _PATIENT_ID = "00080050", "00100020"
_STORED, _STORED_INSTANCE, _FAILED, _FAILURE_REASON = "00081199", "00081155", "00081198", "00081197"
_PAGE = 200
_ANSWER_TIMEOUT_S = 600  # a PACS files a large slide before it answers


@dataclass(frozen=True)
class _Upload:
    """A body of known length: not every server takes a chunked one."""

    path: Path
    boundary: str

    @property
    def _ends(self) -> tuple[bytes, bytes]:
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
    destination: Destination
    tls: Tls

    def ping(self) -> None:
        """A service that only stores has no search, and says so."""
        with self._request("GET", "studies", params={"limit": 1}) as response:
            if response.status_code not in (200, 204, 405, 501):
                raise PeerError(_http_problem(response))

    def store(self, paths: Sequence[Path]) -> Iterator[tuple[Path, str | None]]:
        for path in paths:
            try:
                yield path, self._store(path)
            except (OSError, InvalidDicomError) as error:
                yield path, f"was not sent a file that cannot be read: {error}"

    def slide_instances(self, accession: str) -> list[tuple[str, ...]]:
        """The study, series and instance UID of each whole-slide image with exactly this accession number."""
        # The server takes * and ? for wildcards, and may ignore a key that it does not know.
        studies = [
            one
            for one in self._search("studies", AccessionNumber=accession)
            if _value(one, _ACCESSION) == accession
        ]
        if len({_value(study, _PATIENT_ID) for study in studies}) > 1:
            raise PeerError("has that accession number for more than one patient")
        return [
            (_uid(study, _STUDY), _uid(series, _SERIES), _uid(one, _INSTANCE))
            for study in studies
            for series in self._search(f"studies/{_uid(study, _STUDY)}/series", Modality="SM")
            for one in self._search(f"studies/{_uid(study, _STUDY)}/series/{_uid(series, _SERIES)}/instances")
            if _value(one, _CLASS) == VLWholeSlideMicroscopyImageStorage
        ]

    def retrieve(self, uids: Sequence[str], path: Path) -> None:
        """In the transfer syntax that the server has it in."""
        address = "studies/{}/series/{}/instances/{}".format(*uids)
        headers = {"Accept": f"{_MULTIPART}; transfer-syntax=*"}
        with (
            self._request("GET", address, headers=headers) as response,
            new_file(path) as draft,
            ExitStack() as files,
        ):
            if response.status_code != 200:
                raise PeerError(_http_problem(response))

            def open_draft() -> IO[bytes]:
                return files.enter_context(draft.open("wb"))

            try:
                parts = list(
                    split_parts(
                        response.headers.get("Content-Type", ""),
                        response.iter_content(CHUNK_BYTES),
                        open_draft,
                    )
                )
            except MultipartError as error:
                raise PeerError(f"gave a wrong answer: {error}") from error
            if len(parts) != 1:
                raise PeerError(f"gave {len(parts)} files for one instance")

    def _store(self, path: Path) -> str | None:
        meta, body = read_file_meta_info(path), _Upload(path, uuid.uuid4().hex)
        headers = {"Content-Type": f"{_MULTIPART}; boundary={body.boundary}", "Accept": _JSON}
        with self._request("POST", "studies", data=body, headers=headers) as response:
            answer = _json(response)
            answer = (answer[0] if answer else {}) if isinstance(answer, list) else answer
            if failed := _value(answer, _FAILED):
                return refusal(
                    meta.MediaStorageSOPClassUID.name, int(_value(failed, _FAILURE_REASON) or 0x0110)
                )
            # A login page answers 200 too, so only the object's own UID counts.
            is_stored = _value(_value(answer, _STORED), _STORED_INSTANCE) == meta.MediaStorageSOPInstanceUID
            return None if is_stored and response.status_code in (200, 202) else _http_problem(response)

    def _search(self, address: str, **keys: str) -> Iterator[Any]:
        offset, previous = 0, None
        while True:
            with self._request("GET", address, params=keys | {"limit": _PAGE, "offset": offset}) as response:
                page = [] if response.status_code == 204 else _json(response)
                if response.status_code > 204 or not isinstance(page, list):
                    raise PeerError(_http_problem(response))
            if not page or page == previous:  # a server may have a shorter page, or ignore the offset
                return
            yield from page
            offset, previous = offset + len(page), page

    @contextmanager
    def _request(self, method: str, address: str, **options: Any) -> Iterator[requests.Response]:
        own, tls = self.destination, self.tls
        with requests.Session() as session:
            session.trust_env = False  # a proxy that is set for downloads must not see patients' data
            session.headers["Accept"] = _JSON
            session.verify = str(tls.authority) if tls.authority else True
            if tls.certificate:
                session.cert = str(tls.certificate), str(tls.key or tls.certificate)
            if own.token:
                session.headers["Authorization"] = f"Bearer {own.token.get_secret_value()}"
            elif own.username:
                session.auth = (
                    own.username.encode(),
                    (own.password.get_secret_value() if own.password else "").encode(),
                )  # type: ignore[assignment]
            try:
                timeout = TIMEOUT_S, _ANSWER_TIMEOUT_S if method == "POST" else TIMEOUT_S
                with session.request(
                    method,
                    f"{own.address}/{address}",
                    timeout=timeout,
                    stream=True,
                    allow_redirects=False,
                    **options,
                ) as response:
                    yield response
            except requests.exceptions.SSLError as error:
                raise PeerError(
                    "failed in TLS; check authority under [tls], and the name in its certificate"
                ) from error
            except requests.RequestException as error:
                raise PeerError(
                    "does not answer, or broke off; check its host and port, and the firewall"
                ) from error


def _json(response: requests.Response) -> Any:
    try:
        return response.json()
    except requests.JSONDecodeError:
        return None


def _value(item: Any, tag: str) -> Any:
    values = item.get(tag, {}).get("Value") if isinstance(item, dict) else None
    return values[0].strip() if values and isinstance(values[0], str) else values[0] if values else None


def _uid(item: Any, tag: str) -> str:
    """It goes into a URL and a file's name."""
    if not re.fullmatch(r"[0-9][0-9.]{0,63}", uid := str(_value(item, tag))):
        raise PeerError("gave a search result without a valid UID")
    return uid


def _http_problem(response: requests.Response) -> str:
    advice = {
        401: "check the username and password, or the token",
        403: "this user may not do that",
        404: "the URL must be the DICOMweb root, such as https://HOST/dicom-web",
        413: "raise its limit on the size of a request",
    }
    otherwise = (
        "that is no DICOMweb answer; check the URL" if response.status_code < 400 else "its log will say why"
    )
    return f"answered HTTP {response.status_code}: {advice.get(response.status_code, otherwise)}"
