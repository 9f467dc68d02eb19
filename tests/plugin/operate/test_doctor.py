import sqlite3
from itertools import islice

import pytest

from plugin.config.settings import Settings
from plugin.operate.doctor import examine


@pytest.mark.parametrize(("version", "is_fit"), [((3, 34, 1), False), ((3, 35, 0), True)])
def test_an_sqlite_that_is_too_old_is_named(monkeypatch, tmp_path, version, is_fit):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    monkeypatch.setattr(sqlite3, "sqlite_version", named := ".".join(map(str, version)))
    checks = islice(examine(Settings(data=tmp_path)), 4)
    passed, text = next((passed, text) for subject, passed, text in checks if subject == "SQLite")
    assert (passed, named in text) == (is_fit, True)


@pytest.mark.parametrize(
    ("content", "is_fit", "found"),
    [
        (None, False, "signed.csv"),
        ("Accession,Diagnosis\nS-1,b\xe9nin\n".encode("cp1252"), False, "UTF-8"),
        (b"Accession,Diagnosis\nS-1,benign\nS-2,3+\n", True, "cases: 1, faulty rows: 1"),
    ],
)
def test_the_table_of_diagnoses_is_tried(tmp_path, content, is_fit, found):
    table = tmp_path / "signed.csv"
    if content:
        table.write_bytes(content)
    checks = examine(Settings(data=tmp_path, second_read={"table": table}))
    passed, text = next((passed, text) for subject, passed, text in checks if subject == "diagnoses")
    assert (passed, found in text) == (is_fit, True)
