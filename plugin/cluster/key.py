"""The one file that admits a machine to a cluster. Its holder can run any code on the workers."""

import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed import Security

from plugin.config.settings import SettingsError

_LIFE = timedelta(days=3650)


def write_cluster_key(path: Path) -> None:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=gleason-node cluster")
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now - timedelta(days=1), now + _LIFE
    ).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.touch(mode=0o600, exist_ok=False)
    path.write_bytes(private + certificate.public_bytes(pem))


def security_of(key: Path | None) -> Security:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(str(key), password="")
    except OSError as error:
        raise SettingsError(
            f"wrong setting: cluster_key: copy the file that `gleason-node scheduler` made to {key} ({error})"
        ) from error
    certificates = {f"tls_{role}_cert": str(key) for role in ("client", "scheduler", "worker")}
    return Security(require_encryption=True, tls_ca_file=str(key), **certificates)
