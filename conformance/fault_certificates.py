"""Issues the certificates of a fault trial, all for loopback and from one authority."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from models.base.files import new_file

_NAME = x509.Name.from_rfc4514_string("CN=fault trial")
_PEM = serialization.Encoding.PEM


class Authority:
    """An authority whose own certificate is in `path`."""

    def __init__(self, path: Path) -> None:
        self.path, self._key = path, ec.generate_private_key(ec.SECP256R1())
        path.write_bytes(self._signed(_NAME, 1000, x509.BasicConstraints(True, None)))

    def issue(self, path: Path, days_left: float = 1000) -> Path:
        """Put a certificate with its key at this path, and return it. With negative days it has expired."""
        name = x509.Name.from_rfc4514_string(f"CN={path.stem}")
        loopback = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
        key = self._key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        with new_file(path) as draft:
            draft.write_bytes(key + self._signed(name, days_left, loopback))
        return path

    def _signed(self, subject: x509.Name, days_left: float, extension: x509.ExtensionType) -> bytes:
        """Return a certificate that the authority has signed, as PEM."""
        ends = datetime.now(UTC) + timedelta(days_left)
        builder = x509.CertificateBuilder(
            _NAME, subject, self._key.public_key(), x509.random_serial_number(), ends - timedelta(2000), ends
        )
        return builder.add_extension(extension, True).sign(self._key, hashes.SHA256()).public_bytes(_PEM)
