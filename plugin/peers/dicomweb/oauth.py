"""Gets tokens with OAuth2 client credentials. One serves all of a destination's requests until it ends."""

import threading
from functools import cache

import requests
from authlib.integrations.base_client import OAuthError
from authlib.integrations.requests_client import OAuth2Session

from dicom_io.services import STALL_TIMEOUT_S
from plugin.config.settings import Destination, Tls
from plugin.peers.peer import PeerError
from plugin.peers.tls import tls_problem

# Every server must take the first (RFC 6749, 2.3.1), but some take only the second.
_WAYS_TO_AUTHENTICATE = "client_secret_basic", "client_secret_post"


class Tokens:
    """The source of one destination's bearer tokens, which threads can share."""

    def __init__(self, destination: Destination, tls: Tls) -> None:
        self._destination, self._tls, self._lock = destination, tls, threading.Lock()
        self._session: OAuth2Session | None = None

    def current(self, refused: str | None = None) -> str:
        """Return the token. A new one is fetched shortly before it ends, or if it is the `refused` one."""
        with self._lock:
            token = self._session.token if self._session else None
            if not token or token.is_expired() or token["access_token"] == refused:
                self._session = self._log_in()
                token = self._session.token
            return str(token["access_token"])

    def _log_in(self) -> OAuth2Session:
        """Return a session with a new token, or raise PeerError with the cause."""
        destination, cause = self._destination, ""
        assert destination.client_secret
        for way in _WAYS_TO_AUTHENTICATE:
            secret = destination.client_secret.get_secret_value()
            with OAuth2Session(destination.client_id, secret, way, scope=destination.scope) as session:
                use_tls(session, self._tls)
                try:
                    token = session.fetch_token(
                        destination.token_url,
                        grant_type="client_credentials",
                        timeout=STALL_TIMEOUT_S,
                        allow_redirects=False,
                    )
                    if token.get("access_token"):
                        return session
                    cause = "answered without one; check client_id and client_secret"
                except OAuthError as error:
                    cause = f"said {str(error.error)[:40]}; check client_id, client_secret and scope"
                except (requests.ConnectionError, requests.Timeout) as error:
                    cause = tls_problem(error) or (
                        "does not answer; check its host and port, the firewall, and authority under [tls]"
                    )
                    break
                except (requests.RequestException, ValueError, TypeError):
                    cause = "gave no OAuth2 answer; check token_url, client_id and client_secret"
        raise PeerError(f"needs a token, but {destination.token_url} {cause}")


@cache
def tokens_for(destination: Destination, tls: Tls) -> Tokens:
    """Return the one source of tokens that this process has for a destination."""
    return Tokens(destination, tls)


def use_tls(session: requests.Session, tls: Tls) -> None:
    """Make a session show the node's certificate, trust the site's authority, and use no proxy."""
    session.trust_env = False  # a proxy that is set for downloads must see neither secrets nor patients' data
    session.verify = str(tls.authority) if tls.authority else True
    if tls.certificate:
        session.cert = str(tls.certificate), str(tls.key or tls.certificate)
