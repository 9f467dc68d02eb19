"""Tells in an administrator's words why TLS with a peer has failed."""

import socket
import ssl
from contextlib import suppress

from plugin.peers.peer import PeerError

_VERDICT_WAIT_S = 2
_NOT_YET_VALID, _EXPIRED, _OTHER_NAME, _OTHER_ADDRESS = 9, 10, 62, 64  # OpenSSL's X509_V_ERR codes
_WRONG_NAME = "shows a certificate for another name; give its address as its certificate has it"
_THEIR_CERTIFICATE = {
    _NOT_YET_VALID: "shows a certificate that is not yet valid; check this machine's clock",
    _EXPIRED: "shows a certificate that has expired, or whose authority's has; have it renewed",
    _OTHER_NAME: _WRONG_NAME,
    _OTHER_ADDRESS: _WRONG_NAME,
}
_REJECTED = "rejects the node's certificate; check certificate under [tls], and that it trusts its authority"
_THEIR_ALERTS = {
    "SSLV3_ALERT_CERTIFICATE_EXPIRED": "rejects the node's certificate as expired; renew it",
    "TLSV13_ALERT_CERTIFICATE_REQUIRED": "wants a certificate from the node; set certificate under [tls]",
    "TLSV1_ALERT_UNKNOWN_CA": _REJECTED,
    "TLSV1_ALERT_ACCESS_DENIED": _REJECTED,
    "TLSV1_ALERT_DECRYPT_ERROR": _REJECTED,
    "SSLV3_ALERT_BAD_CERTIFICATE": _REJECTED,
    "SSLV3_ALERT_CERTIFICATE_REVOKED": _REJECTED,
    "SSLV3_ALERT_CERTIFICATE_UNKNOWN": _REJECTED,
    "SSLV3_ALERT_UNSUPPORTED_CERTIFICATE": _REJECTED,
}


def tls_problem(error: BaseException | None) -> str | None:
    """Return what went wrong in TLS, to follow the peer's address, or None if TLS was not the cause.

    The errors behind this one count too, since requests wraps the one that tells.
    """
    while error and not isinstance(error, ssl.SSLError):
        wrapped = next((value for value in error.args if isinstance(value, BaseException)), None)
        error = wrapped or error.__cause__ or error.__context__
    if isinstance(error, ssl.SSLCertVerificationError):
        untrusted = f"shows a certificate that is not trusted ({error.verify_message})"
        return _THEIR_CERTIFICATE.get(error.verify_code, f"{untrusted}; check authority under [tls]")
    if isinstance(error, ssl.SSLError):
        reason = getattr(error, "reason", None) or "it hung up"
        advice = f"failed in TLS ({reason}); check that it speaks TLS, and both sides' certificates"
        return _THEIR_ALERTS.get(reason, advice)
    return None


def require_welcome(connection: socket.socket) -> None:
    """Raise PeerError if the peer turns this new connection away within a moment.

    In TLS 1.3 a client's handshake succeeds before the server has looked at the client's certificate.
    """
    hung_up = "hung up at once; check that it lets this machine in, and trusts the node's certificate"
    connection.settimeout(_VERDICT_WAIT_S)
    try:
        with suppress(TimeoutError):
            if not connection.recv(1):
                raise PeerError(hung_up)
    except OSError as error:
        raise PeerError(tls_problem(error) or hung_up) from error


def require_handshake(host: str, port: int, context: ssl.SSLContext) -> None:
    """Shake hands with a peer, and raise PeerError if TLS is what fails. A silent peer raises nothing."""
    try:
        with (
            socket.create_connection((host, port), _VERDICT_WAIT_S) as plain,
            context.wrap_socket(plain, server_hostname=host) as connection,
        ):
            require_welcome(connection)
    except OSError as error:
        if problem := tls_problem(error):
            raise PeerError(problem) from error
