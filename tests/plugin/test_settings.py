from pathlib import Path

import pytest

from plugin.cli import serve
from plugin.settings import Settings, SettingsError, load_settings


def from_file(tmp_path, text, **flags):
    (tmp_path / "node.toml").write_bytes(text.encode())
    return load_settings(tmp_path / "node.toml", **flags)


def test_every_option_lives_in_the_file():
    assert set(serve.__annotations__) - {"config", "return"} == set(Settings.model_fields) - {
        "format_version"
    }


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
        ("dicomport = 104", "no setting 'dicomport'"),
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
