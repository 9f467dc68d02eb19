"""The new job store is built beside the old one, and takes its place only when it is whole."""

import os
import shutil
import tempfile
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from models.base.errors import GleasonError
from models.base.files import DRAFT_PREFIX, new_file
from plugin.config.settings import Settings
from plugin.operate.recovery.unowned_files import FileRecovery
from plugin.store.database import companions, find_fault, read_only
from plugin.store.folder.consistency import OWNED, disagreement, is_scrap
from plugin.store.folder.data_folder import DataFolder, claim_data_folder
from plugin.store.folder.repairs import open_repairs
from plugin.store.schema import SETTLED
from plugin.store.store import JobStore


@dataclass(frozen=True)
class _Start:
    """The store that the new one is made from, and what is lost by starting there, in words."""

    title: str
    loss: str


_LOST = (
    "users, grades, the audit trail, diagnoses from the API, outcomes of the second read, "
    "marks of urgency and a switch of the model"
)
_NOTHING = _Start("an empty job store", f"{_LOST}. Cases and slides have new numbers")
_OLD_STORE = _Start("the job store as it was", f"{_LOST}, where they are later than the job store")
_BACKUP = _Start("the backup", f"{_LOST}, where they are later than the backup")


def recover(settings: Settings, backup: Path | None) -> list[str]:
    """Rebuild the job store from the data folder's files, and return an account of it in lines.

    A sound store is left alone unless a backup is given. No file of a slide or result is deleted.
    """
    DataFolder(settings.data.resolve()).require_own()
    os.umask(0o077)
    with claim_data_folder(settings.data) as folder, folder.deletion_lock:
        if not (cause := disagreement(folder)) and not backup:
            return [
                f"The job store of {folder.root} is sound, and agrees with its files. Nothing was changed."
            ]
        with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder.incoming) as scratch:
            draft = DataFolder(Path(scratch)).job_store
            start = _begin(draft, folder, backup)
            account, unusable = _rebuild(draft, folder, settings)
            kept = _replace_store(folder, draft)
        for name in unusable:
            folder.put_aside(name)
    return [
        f"Found: {cause or 'a sound job store'}.",
        f"Started from {start.title}.",
        *account,
        *(
            [f"Set aside in {folder.set_aside}, as damaged or superseded: {len(unusable)}"]
            if unusable
            else []
        ),
        *([f"The old job store is kept in {kept}"] if kept else []),
        f"Not brought back: {start.loss}.",
        "Now start the node.",
    ]


def _begin(draft: Path, folder: DataFolder, backup: Path | None) -> _Start:
    """Start the draft from the backup, from the old store if that is readable, or else from nothing.

    Files that only the backup still has are copied back.
    """
    source = DataFolder(backup.resolve()) if backup else folder
    for original, copy in zip(_with_log(source.job_store), _with_log(draft), strict=True):
        if original.exists():
            shutil.copyfile(original, copy)
    fault = find_fault(draft)
    if backup and fault:
        raise GleasonError(f"{backup} is no backup that can be used: {fault}")
    if fault:
        for path in (draft, *companions(draft)):
            path.unlink(missing_ok=True)
        return _NOTHING
    if not backup:
        return _OLD_STORE
    for name in _owned(draft):
        for original in (source.root / name, *source.root.glob(f"{name}/*")):
            if (
                original.is_file()
                and not (target := folder.root / original.relative_to(source.root)).exists()
            ):
                with new_file(target) as copy:
                    shutil.copy2(original, copy)
    return _BACKUP


def _rebuild(draft: Path, folder: DataFolder, settings: Settings) -> tuple[list[str], list[str]]:
    """Bring the draft into line with the files.

    Return lines that say what was done, and the files to set aside.
    """
    root, successors = folder.root, folder.notes.successors()
    with closing(JobStore(draft, settings)) as store, open_repairs(draft) as repairs:
        lacking = repairs.forget_missing(lambda name: (root / name).exists())
        unowned = {name for name in folder.names() - _owned(draft) if not is_scrap(root / name)}
        recovery = FileRecovery(settings, folder, store, repairs)
        recovery.recover(unowned - successors.keys())
        store.commitments.mark_unrecorded()  # the lost store knew what the node had committed to
        without_successor = [
            name
            for name in unowned & successors.keys()
            if not any((root / successor).exists() for successor in successors[name])
        ]
        counts, users = store.jobs.counts(), store.users.all()
        waiting = sum(count for state, count in counts.items() if state not in SETTLED)
        account = [
            f"Files of slides taken back: {recovery.files}. Results and summaries: {recovery.results}.",
            f"Slides: {sum(counts.values())}. Still to analyse: {waiting}.",
            *(
                f"Objects to send to {backlog.destination}, under their own UIDs: {backlog.objects}."
                for backlog in store.outbox.backlogs()
            ),
            f"Users: {len(users)}. Grades: {repairs.count_grades()}.",
            *(f"Slide {number} has lost files. Send it again." for number in lacking),
            *(
                f"Case {number} had more slides. They count as not assessed."
                for number in recovery.short_cases
            ),
            *(
                f"Case {number} has lost a pathologist's corrections. Its last report in results/ lists them."
                for number in recovery.corrected_cases
            ),
            *([] if users else ["No one can log in until you run: gleason-node user add NAME --role admin"]),
        ]
    return account, recovery.unusable + without_successor


def _replace_store(folder: DataFolder, draft: Path) -> Path | None:
    """Put the draft in the job store's place, and return the folder that keeps the old one, if any."""
    if (log := companions(draft)[0]).exists() and log.stat().st_size:  # SQLite fails at this in silence
        raise GleasonError(
            "the new job store could not be written whole; make room on the disk, and try again"
        )
    old = [path for path in _with_log(folder.job_store) if path.exists()]
    kept = folder.set_aside / f"job-store-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
    for path in old:
        kept.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, kept)
    os.sync()
    for path in companions(folder.job_store):
        path.unlink(missing_ok=True)
    draft.replace(folder.job_store)
    os.sync()
    return kept if old else None


def _with_log(store: Path) -> tuple[Path, Path]:
    """Return the paths of a job store and of its write-ahead log."""
    return store, companions(store)[0]


def _owned(store: Path) -> set[str]:
    """Return the names of all files and folders that a job store's rows refer to."""
    with read_only(store) as connection:
        return {name for (name,) in connection.execute(OWNED)}
