import re
import tomllib
from pathlib import Path

import pytest

from plugin.cli.node_commands import serve
from plugin.config.settings import Destination, Rules, Settings, SettingsError, Tls
from plugin.config.settings_file import load_settings
from tests.support import gleason_node


def from_file(tmp_path, text, **flags):
    (tmp_path / "node.toml").write_bytes(text.encode())
    return load_settings(tmp_path / "node.toml", **flags)


def test_every_option_lives_in_the_file():
    assert set(serve.__annotations__) - {"config", "return"} <= set(Settings.model_fields)


def test_init_writes_a_private_file_that_shows_every_setting_and_never_overwrites(tmp_path):
    path = tmp_path / "node.toml"
    assert gleason_node("init", path).returncode == 0
    assert path.stat().st_mode & 0o777 == 0o600
    assert load_settings(path) == Settings(data=tmp_path / "gleason-data")
    shown = tomllib.loads(re.sub(r'^#(?=[\w["])', "", path.read_text("utf-8"), flags=re.MULTILINE))
    Settings(**shown)
    assert set(shown) == set(Settings.model_fields)
    assert (set(shown["rules"]), set(shown["tls"])) == (set(Rules.model_fields), set(Tls.model_fields))
    assert set().union(*shown["destinations"].values()) == set(Destination.model_fields)
    assert "not overwritten" in gleason_node("init", path).stderr


def test_pacs_and_the_environment_add_to_a_destination(tmp_path, monkeypatch):
    monkeypatch.setenv("GLEASON_DESTINATIONS__PACS__PASSWORD", "1234")
    typed = '[Destinations.PACS]\nObjects = "Report, heat-maps"\nusername = "u"'
    (destination,) = from_file(tmp_path, typed, pacs="https://h/dicom-web/").destinations.values()
    assert (str(destination.address), destination.password.get_secret_value()) == (
        "https://h/dicom-web",
        "1234",
    )
    assert destination.objects == {"report", "heat_maps"}


def test_a_flag_beats_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("GLEASON_WEB_PORT", "2")
    monkeypatch.setenv("GLEASON_QUIET_SECONDS", "2")
    monkeypatch.setenv("GLEASON_PACS", "P@h:1")
    monkeypatch.setenv("GLEASON_ALLOW", "A@10.0.0.1, B@10.1.0.0/16")
    settings = from_file(
        tmp_path, "dicom_port = 1\nweb_port = 1\nquiet_seconds = 1", quiet_seconds=0, allow=[]
    )
    assert (settings.dicom_port, settings.web_port, settings.quiet_seconds) == (1, 2, 0)
    assert settings.pacs == ("P", "h", 1)
    assert [caller.matches("B", "10.1.2.3") for caller in settings.allow] == [False, True]


def test_a_file_from_notepad_reads_like_a_clean_one(tmp_path):
    typed = from_file(tmp_path, '\ufeffDICOM-Port = "104"\r\npacs = " MY PACS@pacs.lab:104 "\r\n')
    assert typed == from_file(tmp_path, 'dicom_port = 104\npacs = "MY PACS@pacs.lab:104"')


def test_folders_in_the_file_are_relative_to_it(tmp_path):
    settings = from_file(tmp_path, 'data = "d"\nmodel = "/m"')
    assert (settings.data, settings.model) == (tmp_path / "d", Path("/m"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dicomport = 104", "no setting 'dicomport'; did you mean dicom_port"),
        ("[rules]\nkeep_days = 3", "move it above the first"),
        (
            '[destinations.a]\naddress = "A@h:1"\nobjects = ["pdf"]',
            "destinations.a.objects: Input should be 'heat_maps'",
        ),
        ('[destinations.a]\naddress = "http://h"\ntls = true', "asks for TLS with https"),
        ('[destinations]\naddress = "A@h:1"', "give each destination a name"),
        ('pacs = "https://user:secret@h/"', "username and password apart"),
        ("dicom_tls = true", "need certificate and key"),
        ('[tls]\ncertificate = "none.pem"', "readable PEM files"),
        ('web_host = "0.0.0.0"', "set web_tls"),
        ('stow_token = "short"', "16 characters"),
        ('[codes]\n"SCT:1" = "A:B:C"', "not in the conformance statement"),
        ("dicom_port = 70000", "dicom_port"),
        ("quiet_seconds = -1", "quiet_seconds"),
        ("quiet_seconds = true", "must be a number"),
        ('pacs = "pacs.lab:104"', "AET@HOST:PORT"),
        ('pacs = "A_TITLE_THAT_IS_TOO_LONG@h:104"', "1 to 16"),
        ('host = "0.0.0.0"', "name the callers"),
        ('allow = ["SCANNER"]', "AET@ADDRESS"),
        ('data = ""', "must name a folder"),
        ("format_version = 2", "format_version"),
        ("pacs = PACS@h:104", "line 1"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, message):
    with pytest.raises(SettingsError, match=message):
        from_file(tmp_path, text)
