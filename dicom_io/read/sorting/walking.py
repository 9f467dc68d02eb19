"""Every file under some paths."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from models.base.files import DRAFT_PREFIX


def files_under(
    paths: Iterable[Path], seen: set[Path], on_closed_folder: Callable[[Path, OSError], None]
) -> Iterator[Path]:
    """Each once. Links are followed, and a folder that cannot be listed is not passed over in silence."""
    for path in paths:
        if (real := Path(os.path.realpath(path))) in seen:
            continue
        seen.add(real)
        if not path.is_dir():
            yield path
            continue
        try:
            children = sorted(path.iterdir())
        except OSError as error:
            on_closed_folder(path, error)
        else:
            # macOS leaves a "._" file beside each one that it copies to a foreign disk.
            wanted = (child for child in children if not child.name.startswith(("._", DRAFT_PREFIX)))
            yield from files_under(wanted, seen, on_closed_folder)
