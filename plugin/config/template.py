"""`init`: a settings file that explains every setting."""

from pathlib import Path

from models.base.errors import GleasonError


def write_template(file: Path) -> None:
    """Write a new settings file that explains every setting, readable only by its owner."""
    try:
        file.touch(mode=0o600, exist_ok=False)  # it may come to hold passwords
    except FileExistsError:
        raise GleasonError(f"{file} exists already, and is not overwritten") from None
    file.write_bytes(Path(__file__).with_name("settings_template.toml").read_bytes())
