"""Searches a PACS by QIDO-RS and retrieves from it by WADO-RS, with dicomweb-client."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import requests
from dicomweb_client import DICOMwebClient
from pydicom import DataElement, Dataset

from plugin.config.settings import Destination, Settings
from plugin.peers.archive import MOST_MATCHES, CutShortError, Inbox, InstanceUids, QueryLevel
from plugin.peers.dicomweb.session import MULTIPART, WebSession, http_problem, worded_faults
from plugin.peers.multipart import CHUNK_BYTES, MultipartError, split_parts
from plugin.peers.peer import PeerError, RefusedError

_PAGE = 200
_TIMEOUTS_S = 30, 120  # to connect, and for an archive to start its answer
_HEADER_TAGS = "00080008", "00080018", "52009229"  # ImageType, SOPInstanceUID and the shared groups


class WebArchive:
    """An `Archive` at a DICOMweb URL."""

    def __init__(self, destination: Destination, settings: Settings, inbox: Inbox | None) -> None:
        logging.getLogger("dicomweb_client").setLevel(logging.ERROR)  # it logs each page's Warning header
        self._url, self._inbox = str(destination.address), inbox
        self._session = _StrictSession(destination, settings.tls)
        scheme, _, rest = self._url.partition(":")
        self._client = DICOMwebClient(
            f"{scheme.lower()}:{rest}", self._session, permissive_uid=True, timeout=_TIMEOUTS_S
        )
        self._client.set_http_retry_params(retry=False)

    def find(self, level: QueryLevel, keys: Mapping[str, str]) -> list[Dataset]:
        """Return the matches on all pages of a search. Raise CutShortError if there are known to be more."""
        filters = {keyword: value for keyword, value in keys.items() if value}
        fields = [keyword for keyword in keys if keyword not in filters]
        search: Callable[..., list[dict[str, Any]]] = self._client.search_for_studies
        if level == QueryLevel.SERIES:
            search = partial(self._client.search_for_series, filters.pop("StudyInstanceUID"))
        elif level == QueryLevel.IMAGE:
            uids = filters.pop("StudyInstanceUID"), filters.pop("SeriesInstanceUID")
            search = partial(self._client.search_for_instances, *uids)
        matches: list[dict[str, Any]] = []
        cause = ""
        with _understood():
            # The library's own paging never ends with a server that ignores the offset.
            while page := search(limit=_PAGE, offset=len(matches), fields=fields, search_filters=filters):
                if page == matches[-len(page) :]:
                    cause = f"gives only the first {_PAGE} matches of a search" if len(page) == _PAGE else ""
                    break
                matches += page
                if len(matches) > MOST_MATCHES:
                    cause = f"has more than {MOST_MATCHES} matches for one search"
                    break
            found = [_dataset(match) for match in matches]
        if cause:
            raise CutShortError(cause, found)
        return found

    def headers(self, study_uid: str, series_uid: str) -> list[Dataset]:
        """Return the type and pixel spacing of each instance of a series, from its metadata."""
        with _understood():
            headers = self._client.retrieve_series_metadata(study_uid, series_uid) or []
            return [
                _dataset({tag: header[tag] for tag in _HEADER_TAGS if tag in header}) for header in headers
            ]

    def retrieve(self, uids: InstanceUids) -> None:
        """Stream an instance into the inbox.

        The library's own method would hold it in memory several times over.
        """
        inbox = self._inbox
        assert inbox
        url = "{}/studies/{}/series/{}/instances/{}".format(self._url, *uids)
        accept = {"Accept": f"{MULTIPART}; transfer-syntax=*"}
        with (
            worded_faults(),
            self._session.get(url, headers=accept, stream=True, timeout=_TIMEOUTS_S) as response,
            ExitStack() as files,
        ):
            try:
                parts = list(
                    split_parts(
                        response.headers.get("Content-Type", ""),
                        response.iter_content(CHUNK_BYTES),
                        lambda: files.enter_context(closing(inbox.new_file())),
                    )
                )
            except MultipartError as error:
                raise RefusedError(f"gave a wrong answer: {error}") from error
            if len(parts) != 1:
                raise RefusedError(f"gave {len(parts)} files for one instance")
            inbox.take(Path(parts[0].name))

    def close(self) -> None:
        """End the HTTP session."""
        self._session.close()


class _StrictSession(WebSession):
    """A session that raises an error for every answer but a success."""

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """Send a request.

        Raise PeerError if no other would fare better, and else RefusedError if it fails.
        """
        # A query may hold these two as they are (RFC 3986, 3.4), and Debian's Orthanc does not decode them.
        path, mark, query = str(request.url).partition("?")
        request.url = path + mark + query.replace("%2A", "*").replace("%2F", "/")
        response = super().send(request, **options)
        if (status := response.status_code) < 300:
            return response
        response.close()
        if status == 404 and "/instances/" in response.url:
            raise RefusedError("answered HTTP 404: it lists an instance that it does not have")
        is_for_all = status < 400 or status in (401, 429, 502, 503)
        raise (PeerError if is_for_all else RefusedError)(http_problem(status))


@contextmanager
def _understood() -> Iterator[None]:
    """Turn a failed connection, or an answer that is no DICOM JSON, into a PeerError."""
    with worded_faults():
        try:
            yield
        except (ValueError, TypeError, AttributeError, KeyError) as error:
            raise PeerError(http_problem(200)) from error


def _dataset(match: dict[str, Any]) -> Dataset:
    """Return a match as a data set. A malformed attribute is left out, since it must not hide a slide."""
    dataset = Dataset()
    for tag, attribute in match.items():
        with suppress(ValueError, TypeError, KeyError):
            value = attribute.get("Value")
            dataset.add(DataElement.from_json(Dataset, tag, attribute["vr"], value, value and "Value"))
    return dataset
