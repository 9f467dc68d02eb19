"""Reads when the certificates that the node's settings name begin and end."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509

from models.base.errors import GleasonError
from plugin.config.settings import Settings

_NOTICE = timedelta(days=14)


@dataclass(frozen=True)
class Validity:
    """The time during which the certificates of one file can be used."""

    setting: str
    begins: datetime
    ends: datetime

    @classmethod
    def read(cls, setting: str, path: Path) -> "Validity":
        """Read a PEM file. A chain needs each of its certificates, and a list of authorities only one."""
        try:
            found = x509.load_pem_x509_certificates(path.read_bytes())
        except (OSError, ValueError) as error:
            raise GleasonError(f"the file of {setting} cannot be read as PEM certificates") from error
        begins, ends = [one.not_valid_before_utc for one in found], [one.not_valid_after_utc for one in found]
        if setting == "tls.authority":
            return cls(setting, min(begins), max(ends))
        return cls(setting, max(begins), min(ends))

    @property
    def is_valid(self) -> bool:
        """Tell whether it can be used now."""
        return self.begins <= datetime.now(UTC) <= self.ends

    @property
    def problem(self) -> str | None:
        """Say that it is not valid now, or will end within 14 days."""
        now, subject = datetime.now(UTC), f"the certificate in {self.setting}"
        if now < self.begins:
            return f"{subject} is not valid before {self.begins:%Y-%m-%d}; check this machine's clock"
        if now + _NOTICE > self.ends:
            verb = "expired" if now > self.ends else "expires"
            return f"{subject} {verb} on {self.ends:%Y-%m-%d}; renew it, and restart the node"
        return None


def certificate_files(settings: Settings) -> Iterator[tuple[str, Path]]:
    """Yield each setting that names a file of certificates, with that file."""
    for setting, path in (
        ("tls.certificate", settings.tls.certificate),
        ("tls.authority", settings.tls.authority),
        ("cluster_key", settings.cluster_key if settings.scheduler else None),
    ):
        if path:
            yield setting, path
