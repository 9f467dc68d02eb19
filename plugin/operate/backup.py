"""`backup`: a snapshot of the job store, and every file that the snapshot names."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from models.base.errors import GleasonError
from models.base.files import new_folder
from plugin.store.data_folder import DataFolder


def back_up(data: Path, out: Path) -> list[str]:
    """Returns what the job store names and the folder lacks. Files never change once a row names them."""
    folder = DataFolder(data.resolve())
    folder.require_own()
    if (out.exists() and any(out.iterdir())) or out.resolve().is_relative_to(folder.root):
        raise GleasonError(f"name a new folder outside the data folder, unlike {out}")
    os.umask(0o077)
    missing = []
    with folder.deletion_lock, new_folder(out) as draft:
        try:
            with (
                closing(sqlite3.connect(folder.job_store)) as live,
                closing(sqlite3.connect(DataFolder(draft).job_store)) as copy,
            ):
                live.backup(copy)
                names = copy.execute(
                    "SELECT path FROM instances WHERE path > '' UNION SELECT folder FROM results"
                ).fetchall()
        except sqlite3.Error as error:
            raise GleasonError(f"{folder.job_store} cannot be copied: {error}") from error
        for (name,) in names:
            source, target = folder.root / name, draft / name
            target.parent.mkdir(exist_ok=True)
            if not source.exists():
                missing.append(name)
            elif source.is_dir():
                shutil.copytree(source, target)
            else:
                shutil.copyfile(source, target)
        if folder.bundles.exists():
            shutil.copytree(folder.bundles, DataFolder(draft).bundles)
        os.sync()
    return missing
