"""The keys that admit a process to a cluster. Whoever holds one can run any code on its workers."""

import ssl
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed import Security

from plugin.config.settings import SettingsError

# No date ends a key (RFC 5280, 4.1.2.5), so neither a long run nor a change of the clock locks workers out.
_VALIDITY = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)


def write_cluster_key(path: Path) -> None:
    """Write a new key to a new file, which only its owner can read."""
    path.touch(mode=0o600, exist_ok=False)
    path.write_text(_new_key())


def security_of(key: Path | None) -> Security:
    """Return Dask's TLS settings for the key in this file. Raise SettingsError if it holds none."""
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(str(key), password="")
    except OSError as error:
        raise SettingsError(
            f"wrong setting: cluster_key: copy the file that `gleason-node scheduler` made to {key} ({error})"
        ) from error
    return _security(str(key))


def temporary_security() -> Security:
    """Return Dask's TLS settings for a key of this run alone. Dask's own would end after 365 days."""
    return _security(_new_key())


def _security(file_or_pem: str) -> Security:
    certificates = {f"tls_{role}_cert": file_or_pem for role in ("client", "scheduler", "worker")}
    return Security(require_encryption=True, tls_ca_file=file_or_pem, **certificates)


def _new_key() -> str:
    """Return a private key and its self-signed certificate as PEM."""
    key, name = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=gleason-node cluster"),
    )
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *_VALIDITY)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return (private + builder.sign(key, hashes.SHA256()).public_bytes(pem)).decode()
