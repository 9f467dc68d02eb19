"""Another kind of destination is one class, and one line that registers it."""

import sys
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from dicom_io.write.kinds import Kind
from plugin.config.addresses import PROTOCOLS, DestinationKind
from plugin.config.settings import Destination, Settings, SettingsError
from plugin.config.settings_file import load_settings
from plugin.peers.connect import peer_for


@dataclass
class Printer:
    destination: Destination
    settings: Settings


@pytest.fixture
def load(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "printer", SimpleNamespace(Printer=Printer))
    monkeypatch.setitem(PROTOCOLS, "lpd", DestinationKind("printer:Printer", ("case_summary",)))

    def load(lines):
        (tmp_path / "node.toml").write_text(f"[destinations.office]\n{lines}")
        return load_settings(tmp_path / "node.toml")

    return load


def test_a_registered_kind_is_read_from_the_settings_and_gets_its_peer(load):
    settings = load('address = "LPD://printer.lab:515/"\ntls = true')
    peer = peer_for(settings.destinations["office"], settings)
    assert isinstance(peer, Printer)
    assert (peer.destination.address, peer.destination.objects) == (
        ("lpd", "printer.lab", 515),
        {Kind.CASE_SUMMARY},
    )


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ('address = "lpd://printer.lab"', "lpd://HOST:PORT"),
        ('address = "ipp://printer.lab:631"', "AET@HOST:PORT"),
        ('address = "lpd://h:1"\nobjects = ["report"]', "takes no objects but case_summary"),
        ('address = "lpd://h:1"\nstorage_commitment = true', "storage_commitment are for"),
        ('address = "https://h"\nclient_id = "node"', "OAuth2 needs token_url"),
    ],
)
def test_what_does_not_fit_the_kind_is_named(load, lines, cause):
    with pytest.raises(SettingsError, match=cause):
        load(lines)
