"""This module reads the addresses of other systems, as people write them in settings and commands."""

import re
from ipaddress import IPv4Address, IPv4Network
from typing import NamedTuple, Self
from urllib.parse import urlsplit


class DestinationKind(NamedTuple):
    """The class that sends to one kind of destination, and the results that it can take."""

    peer: str  # a class that fits plugin.peers.peer.Peer
    objects: tuple[str, ...] = ()  # the only kinds of result that it can take; none for all


# By the scheme of the address. A new kind of destination is one module in plugin/peers, and one line here.
PROTOCOLS = {
    "dimse": DestinationKind("plugin.peers.dimse.storage:DimsePeer"),
    "dicomweb": DestinationKind("plugin.peers.dicomweb.storage:WebPeer"),
    "mllp": DestinationKind("plugin.peers.hl7.mllp:MllpPeer", ("case_summary",)),
}


def parse_ae_title(value: object) -> str:
    """Return an AE title without its outer spaces, or raise ValueError if DICOM forbids it."""
    title = str(value).strip()
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title):
        raise ValueError(f"an AE title has 1 to 16 ASCII characters and no backslash, unlike {title!r}")
    return title


class DimseAddress(NamedTuple):
    """The AE title, host and port of a DICOM node."""

    ae_title: str
    host: str
    port: int

    @property
    def scheme(self) -> str:
        """Return this kind of address's key in PROTOCOLS."""
        return "dimse"

    def __str__(self) -> str:
        return f"{self.ae_title}@{self.host}:{self.port}"


class WebAddress(NamedTuple):
    """The root URL of a DICOMweb service."""

    url: str

    @property
    def scheme(self) -> str:
        """Return this kind of address's key in PROTOCOLS."""
        return "dicomweb"

    def __str__(self) -> str:
        return self.url


class SocketAddress(NamedTuple):
    """An address of the form SCHEME://HOST:PORT, such as an LIS's for MLLP."""

    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"


Address = DimseAddress | WebAddress | SocketAddress


def parse_address(value: object) -> Address:
    """Read AET@HOST:PORT, a DICOMweb URL or SCHEME://HOST:PORT. A ValueError says how to write it."""
    text = str(value).strip()
    scheme, _, rest = text.partition("://")
    if (scheme := scheme.lower()) in PROTOCOLS.keys() - {"dimse", "dicomweb"}:
        place = re.fullmatch(r"([\w.-]+)\s*:\s*([0-9]{1,5})/?", rest)
        if not place or not 0 < int(place[2]) < 2**16:
            raise ValueError(f"write it as {scheme}://HOST:PORT, not {value!r}")
        return SocketAddress(scheme, place[1], int(place[2]))
    if text.lower().startswith(("http://", "https://")):
        parts = urlsplit(text)
        if not parts.hostname or parts.port == 0 or "@" in parts.netloc or parts.query:
            raise ValueError("write it as https://HOST:PORT/PATH, and give a username and password apart")
        return WebAddress(text.rstrip("/").removesuffix("/studies"))
    match = re.fullmatch(r"(.+)@\s*([\w.-]+)\s*:\s*([0-9]{1,5})", text)
    if not match or not 0 < int(match[3]) < 2**16:
        raise ValueError(f"write it as AET@HOST:PORT, such as PACS@127.0.0.1:104, or as a URL, not {value!r}")
    return DimseAddress(parse_ae_title(match[1]), match[2], int(match[3]))


def parse_dimse_address(value: object) -> DimseAddress:
    """Read AET@HOST:PORT, and refuse any other kind of address."""
    if not isinstance(address := parse_address(value), DimseAddress):
        raise ValueError(f"write it as AET@HOST:PORT, not {value!r}")
    return address


def parse_token_url(value: str) -> str:
    """Check the URL of an OAuth token endpoint, which must hold no credentials."""
    parts = urlsplit(value.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
        raise ValueError("write it as https://HOST:PORT/PATH, and give client_id and client_secret apart")
    return value.strip()


class Caller(NamedTuple):
    """An AE title that may call the node, and the network from which it may."""

    ae_title: str
    network: IPv4Network

    @classmethod
    def parse(cls, value: object) -> Self:
        """Read AET@ADDRESS or AET@NETWORK/BITS."""
        title, _, address = str(value).rpartition("@")
        try:
            network = IPv4Network(address.strip())
        except ValueError:
            raise ValueError(f"write it as AET@ADDRESS or AET@NETWORK/BITS, not {value!r}") from None
        return cls(parse_ae_title(title), network)

    def matches(self, ae_title: str, address: str) -> bool:
        """Tell whether an association from this AE title and IP address is this caller's."""
        return ae_title == self.ae_title and IPv4Address(address) in self.network


class SchedulerAddress(NamedTuple):
    """The host and port of a Dask scheduler, which is always reached over TLS."""

    host: str
    port: int

    @classmethod
    def parse(cls, value: object) -> Self:
        """Read HOST:PORT or tls://HOST:PORT."""
        match = re.fullmatch(r"(?:tls://)?([\w.-]+)\s*:\s*([0-9]{1,5})/?", str(value).strip(), re.IGNORECASE)
        if not match or not 0 < int(match[2]) < 2**16:
            raise ValueError(f"write it as HOST:PORT or tls://HOST:PORT, not {value!r}")
        return cls(match[1], int(match[2]))

    def __str__(self) -> str:
        return f"tls://{self.host}:{self.port}"
