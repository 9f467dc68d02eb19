"""The `backup` command takes a snapshot of the job store, and copies the files that belong with it."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from models.base.errors import GleasonError
from models.base.files import new_folder
from plugin.store.database import find_fault
from plugin.store.folder.consistency import OWNED, find_unowned, require_consistency
from plugin.store.folder.data_folder import DataFolder


def back_up(data: Path, out: Path) -> list[str]:
    """Copy the data folder to a new folder, and return lines on any files that are missing or unowned.

    The node may run meanwhile, since files never change once a row names them.
    """
    folder = DataFolder(data.resolve())
    folder.require_own()
    if (out.exists() and any(out.iterdir())) or out.resolve().is_relative_to(folder.root):
        raise GleasonError(f"name a new folder outside the data folder, unlike {out}")
    os.umask(0o077)
    if find_fault(folder.job_store):  # its copy could take the place of the last good backup
        require_consistency(folder)
    faults = []
    with folder.deletion_lock, new_folder(out) as draft:
        try:
            with (
                closing(sqlite3.connect(folder.job_store)) as live,
                closing(sqlite3.connect(DataFolder(draft).job_store)) as copy,
            ):
                live.backup(copy)
                names = [name for (name,) in copy.execute(OWNED)]
            strays = find_unowned(folder).strays
        except sqlite3.Error as error:
            raise GleasonError(f"{folder.job_store} cannot be copied: {error}") from error
        for name in {*names, *strays}:
            source, target = folder.root / name, draft / name
            target.parent.mkdir(exist_ok=True)
            if not source.exists():
                faults.append(f"Missing from the data folder: {name}")
            elif source.is_dir():
                shutil.copytree(source, target)
            else:
                shutil.copy2(source, target)
        if folder.bundles.exists():
            shutil.copytree(folder.bundles, DataFolder(draft).bundles)
        os.sync()
    return sorted(faults) + [
        f"Copied, though no job owns it; see gleason-node recover: {name}" for name in strays
    ]
