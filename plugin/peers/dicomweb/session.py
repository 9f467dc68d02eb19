"""Speaks HTTP to one DICOMweb service, with its credentials and TLS, and puts its faults into words."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import requests

from dicom_io.services import STALL_TIMEOUT_S
from plugin.config.settings import Destination, Tls
from plugin.peers.dicomweb.oauth import tokens_for, use_tls
from plugin.peers.peer import PeerError
from plugin.peers.tls import tls_problem

JSON = "application/dicom+json"
MULTIPART = 'multipart/related; type="application/dicom"'
_ADVICE = {
    401: "check the username and password, or the token",
    403: "this user may not do that",
    404: "the URL must be the DICOMweb root, such as https://HOST/dicom-web",
    413: "raise its limit on the size of a request",
}


class WebSession(requests.Session):
    """A session with one destination, which carries its password or token."""

    def __init__(self, destination: Destination, tls: Tls) -> None:
        super().__init__()
        use_tls(self, tls)
        self.headers["Accept"] = JSON
        self._tokens = tokens_for(destination, tls) if destination.token_url else None
        if destination.token:
            self.headers["Authorization"] = f"Bearer {destination.token.get_secret_value()}"
        elif destination.username:
            password = destination.password.get_secret_value() if destination.password else ""
            self.auth = destination.username.encode(), password.encode()  # type: ignore[assignment]

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """Send a request, and once more with a new token if the old one is refused.

        No redirect is followed: it could lead patients' data to another host.
        """
        request.headers.pop("Host", None)  # dicomweb-client sets it without the port
        options |= {"allow_redirects": False, "timeout": options["timeout"] or STALL_TIMEOUT_S}
        if not self._tokens:
            return super().send(request, **options)
        request.headers["Authorization"] = f"Bearer {(token := self._tokens.current())}"
        try:
            if (response := super().send(request, **options)).status_code != 401:
                return response
            response.close()
        except requests.ConnectionError:  # a service may refuse a token by hanging up on the upload
            if request.method != "POST":
                raise
        request.headers["Authorization"] = f"Bearer {self._tokens.current(refused=token)}"
        return super().send(request, **options)


@contextmanager
def worded_faults() -> Iterator[None]:
    """Turn a failure of HTTP or TLS into a PeerError that says what to check."""
    try:
        yield
    except requests.RequestException as error:
        silent = "does not answer, or broke off; check its host and port, and the firewall"
        raise PeerError(tls_problem(error) or silent) from error


def http_problem(status: int) -> str:
    """Return what an HTTP status means and what to do, to follow the peer's address."""
    otherwise = "that is no DICOMweb answer; check the URL" if status < 400 else "its log will say why"
    return f"answered HTTP {status}: {_ADVICE.get(status, otherwise)}"
