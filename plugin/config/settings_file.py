"""This module reads and writes the settings file. A flag beats the environment, which beats the file."""

import difflib
import ssl
import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_settings import EnvSettingsSource

from models.base.errors import GleasonError
from plugin.config.accounts import Ldap
from plugin.config.containers import Containers
from plugin.config.second_read import SecondRead
from plugin.config.settings import PACS, Destination, Rules, Settings, SettingsError, Tls
from plugin.config.watch import Watch

_SECTIONS: dict[str, type[BaseModel]] = {
    "rules": Rules,
    "containers": Containers,
    "second_read": SecondRead,
    "tls": Tls,
    "watch": Watch,
    "ldap": Ldap,
}
_PATHS = ("data", "model", "cluster_key", "certificate", "key", "authority", "table")


def load_settings(file: Path | None, **flags: Any) -> Settings:
    """Return the settings from the file, the environment and the flags that were given.

    A SettingsError names every wrong value.
    """
    values = _merged(_read_file(file) if file else {}, EnvSettingsSource(Settings)())
    try:
        settings = Settings(
            **values | {name: value for name, value in flags.items() if value not in (None, [])}
        )
    except ValidationError as error:
        problems = {
            problem["msg"].removeprefix("Value error, "): ".".join(
                part for part in problem["loc"] if isinstance(part, str)
            )
            for problem in reversed(error.errors())
        }
        lines = (f"{where}: {what}".removeprefix(": ") for what, where in reversed(problems.items()))
        raise SettingsError(f"wrong setting: {'; '.join(lines)}") from error
    if settings.tls != Tls():
        settings.tls.context(ssl.Purpose.SERVER_AUTH)
    return settings


def _merged(lower: dict[str, Any], higher: dict[str, Any]) -> dict[str, Any]:
    """Merge two nested tables of settings, in which `higher` wins."""
    both = (
        name
        for name in lower.keys() & higher
        if isinstance(lower[name], dict) and isinstance(higher[name], dict)
    )
    return lower | higher | {name: _merged(lower[name], higher[name]) for name in both}


def _read_file(file: Path) -> dict[str, Any]:
    """Return the values in a settings file, with their names checked and their paths resolved."""
    try:
        typed = tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"{file} cannot be read as TOML in UTF-8: {error}") from error
    return _section(typed, Settings, file, "")


def _section(typed: dict[str, Any], model: type[BaseModel], file: Path, prefix: str) -> dict[str, Any]:
    """Return one section's values under their proper names, and refuse unknown or repeated ones.

    Relative paths start at the settings file's folder.
    """
    values: dict[str, Any] = {}
    for key, value in typed.items():
        name = key.lower().replace("-", "_")
        if name not in model.model_fields:
            raise SettingsError(f"{file}: there is no setting {prefix + key!r}; {_advice(name, model)}")
        if name in values:
            raise SettingsError(f"{file}: {prefix}{name} is set twice")
        if name in _PATHS and isinstance(value, str) and value.strip():
            value = file.parent / Path(value.strip()).expanduser()
        elif model is Settings and name in _SECTIONS and isinstance(value, dict):
            value = _section(value, _SECTIONS[name], file, f"{name}.")
        elif name == "destinations":
            if not isinstance(value, dict) or not all(isinstance(table, dict) for table in value.values()):
                raise SettingsError(f"{file}: give each destination a name, as in [destinations.{PACS}]")
            value = {
                title.lower(): _section(table, Destination, file, f"{name}.{title}.")
                for title, table in value.items()
            }
            if len(value) < len(typed[key]):
                raise SettingsError(f"{file}: two destinations' names differ only in letter case")
        values[name] = value
    return values


def _advice(name: str, model: type[BaseModel]) -> str:
    """Suggest what to do about a setting whose name this section does not have."""
    if name in Settings.model_fields:
        return "move it above the first [section]"
    if near := difflib.get_close_matches(name, model.model_fields, 1):
        return f"did you mean {near[0]}?"
    return f"there are {', '.join(model.model_fields)}"


def write_template(file: Path) -> None:
    """Write a new settings file that explains every setting, readable only by its owner."""
    try:
        file.touch(mode=0o600, exist_ok=False)  # it may come to hold passwords
    except FileExistsError:
        raise GleasonError(f"{file} exists already, and is not overwritten") from None
    file.write_bytes(Path(__file__).with_name("settings_template.toml").read_bytes())
