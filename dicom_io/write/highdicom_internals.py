"""Every use of highdicom's private parts stands here."""

import json
import mmap
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from highdicom import _standard_utils, base, image

from models.base.deferring import defer

_TABLE = Path(_standard_utils.__file__).with_name("_standard") / "module_attribute_map.json"
_MODULE_START = re.compile(rb'\n  "([^"]+)": ')


def read_modules_on_demand() -> None:
    """For its first object, highdicom parses all modules of the standard, which takes 0.3 s and 100 MB."""
    for user in (_standard_utils, base, image):
        user.get_module_attribute_map = _modules  # type: ignore[attr-defined]
    defer(_modules)
    defer(_standard_utils.get_iod_module_map)


class _Modules(Mapping[str, Any]):
    """The attributes of each module of the standard."""

    def __init__(self) -> None:
        with _TABLE.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            found = [(match[1].decode(), match.end()) for match in _MODULE_START.finditer(content)]
            ends = [start for _, start in found[1:]] + [len(content)]
        self._spans = {name: (start, end) for (name, start), end in zip(found, ends, strict=True)}
        self._parsed: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._parsed:
            start, end = self._spans[name]
            with _TABLE.open("rb") as file:
                file.seek(start)
                self._parsed[name], _ = json.JSONDecoder().raw_decode(file.read(end - start).decode())
        return self._parsed[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)


@cache
def _modules() -> _Modules:
    return _Modules()
