"""`pull` fetches the selected slides from a PACS into a folder. A second run fetches what is missing."""

import errno
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple, Self

from filelock import FileLock, Timeout
from pydicom.uid import VLWholeSlideMicroscopyImageStorage
from pynetdicom import build_context, evt

from dicom_io.read.instance import DamagedFileError, Instance, NotASlideError
from dicom_io.read.syntaxes import READABLE_SYNTAXES
from dicom_io.services import VERIFICATION, StoreStatus
from dicom_io.tables.cells import from_cell
from dicom_io.tables.rows import read_table
from models.base.errors import GleasonError
from models.base.files import DRAFT_PREFIX
from models.case.identity.identifiers import meant
from plugin.config.settings import Destination, Settings
from plugin.peers.archive import Archive, InstanceUids
from plugin.peers.connect import archive_for
from plugin.peers.dimse.server import dimse_server
from plugin.peers.listing import finer_than_graded, is_valid_uid, list_study
from plugin.peers.peer import PeerError, RefusedError
from plugin.peers.search import Study, studies_between, studies_with_accession
from plugin.pipeline.incomplete_studies import mark_study
from plugin.receive.transfers import IncomingFile, Transfers

_COLUMNS = "accession", "accession_number", "accessionnumber", "accession_no", "accession_id", "accessions"


@dataclass(frozen=True)
class Selection:
    """The accession numbers and study dates that `pull` is to fetch.

    Without numbers, the dates alone select.
    """

    accessions: Sequence[str]
    since: date = date.min
    until: date = date.max
    skips_finer_levels: bool = False

    @classmethod
    def typed(
        cls,
        accessions: Sequence[str],
        listing: Path | None,
        since: datetime | None,
        until: datetime | None,
        skips_finer_levels: bool,
    ) -> Self:
        """Return the selection that the command's options make, or raise GleasonError if it is none."""
        numbers = [number.strip() for number in (*accessions, *(_read_list(listing) if listing else ()))]
        if not all(numbers):
            raise GleasonError("an accession number is empty")
        if not (numbers or since or until):
            raise GleasonError("say which slides: an accession number, --accessions, --since or --until")
        first, last = since.date() if since else date.min, until.date() if until else date.max
        if first > last:
            raise GleasonError(f"--since {first} is after --until {last}")
        return cls(list(dict.fromkeys(numbers)), first, last, skips_finer_levels)


def _read_list(path: Path) -> list[str]:
    """Return the accession numbers in a file that has one on each line, or a table with a column of them."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        try:
            lines = [line.strip(' \t"\xa0,;') for line in path.read_text("utf-8-sig").splitlines()]
        except UnicodeError as error:
            raise GleasonError(f"{path} cannot be read; save it as text in UTF-8") from error
        if not any(re.search(r"[,;\t|]", line) for line in lines):
            start = next((number for number, line in enumerate(lines) if _is_header(line)), 0)  # past a title
            numbers = [from_cell(line) for line in lines[start:] if line and not _is_header(line)]
            if not numbers:
                raise GleasonError(f"{path} holds no accession number")
            return numbers
    rows = read_table(path, *({column} for column in _COLUMNS))
    return [row.required(next(column for column in _COLUMNS if column in row.cells)) for row in rows]


def _is_header(line: str) -> bool:
    """Tell whether a line is the heading of a column of accession numbers."""
    return "_".join(re.findall(r"[^\W_]+", line.lower())) in _COLUMNS


class Pulled(NamedTuple):
    """The account of a run of `pull`."""

    text: str
    is_whole: bool  # all that was asked for is in the folder


class _Folder:
    """The inbox of `pull`.

    A file gets its name only when it is whole and is the instance that was asked for.
    """

    def __init__(self, out: Path, drafts: Path) -> None:
        self._out, self._transfers = out, Transfers(drafts, 0, lambda: True)
        self.awaited: InstanceUids | None = None
        self.is_full = False

    def path(self, uids: InstanceUids) -> Path:
        """Return where an instance belongs."""
        return self._out / uids.series / f"{uids.sop}.dcm"

    def new_file(self) -> IncomingFile:
        """Return a draft to receive an instance into."""
        self._transfers.look()
        return self._transfers.new_file()

    def take(self, path: Path) -> int:
        """Move a received draft to its place if it is the awaited instance, and return a C-STORE status."""
        with closing(self._transfers.at(path)) as file:
            if file.is_dropped:
                self.is_full = True
                return StoreStatus.OUT_OF_RESOURCES
            try:
                instance = Instance.read(path)
            except OSError:
                return StoreStatus.OUT_OF_RESOURCES
            except (NotASlideError, DamagedFileError):
                return StoreStatus.CANNOT_UNDERSTAND
            if (uids := InstanceUids(*instance.key, instance.sop_uid)) != self.awaited:
                return StoreStatus.DOES_NOT_MATCH
            self.path(uids).parent.mkdir(exist_ok=True)
            with path.open("rb") as written:
                os.fsync(written.fileno())
            path.replace(self.path(uids))
            return StoreStatus.SUCCESS


@dataclass
class _Pull:
    """One run of `pull`, with what has gone wrong so far."""

    archive: Archive
    folder: _Folder
    selection: Selection
    progress: Callable[[str, float], None]
    problems: list[str] = field(default_factory=list)
    notes: set[str] = field(default_factory=set)
    _cases: dict[str, str] = field(default_factory=dict)  # by study: its accession, or else its own UID
    _listed_in_part: set[str] = field(default_factory=set)  # of those cases

    def find(self) -> list[InstanceUids]:
        """Return the instances that the selection asks for, and note what the PACS will not list."""
        accessions, since, until = self.selection.accessions, self.selection.since, self.selection.until
        searches: list[tuple[str, list[Study]]] = []
        for accession in accessions:
            with self._apart(f"{accession}: "):
                studies, problems = studies_with_accession(self.archive, accession, since, until)
                self.problems += [f"{accession}: it {problem}" for problem in problems]
                self._listed_in_part |= {accession} if problems else set()
                searches += [(accession, studies)] if studies or not problems else []
        if not accessions:
            studies, problems = studies_between(self.archive, since, until)
            self.problems += [f"it {problem}" for problem in problems]
            searches = [("", [study]) for study in studies if study.day]
        wanted: list[InstanceUids] = []
        for done, (accession, studies) in enumerate(searches):
            self.progress("Searching", done / len(searches))
            subject, problems_before = f"{accession or studies[0].uid}: ", len(self.problems)
            with self._apart(subject):
                found = [uids for study in studies for uids in self._instances(study.uid, subject)]
                if accession and not found and len(self.problems) == problems_before:
                    self.problems.append(f"it has no slides with the accession number {accession!r}")
                wanted += found
            cases = {study.uid: accession or meant(study.accession) or study.uid for study in studies}
            self._cases |= {uid: case for uid, case in cases.items() if is_valid_uid(uid)}
            if len(self.problems) > problems_before:
                self._listed_in_part.update(cases.values())
        self.progress("Searching", 1)
        return list(dict.fromkeys(wanted))

    def mark_incomplete(self, out: Path, wanted: Sequence[InstanceUids], is_over: bool) -> None:
        """Mark the studies of each case that the folder does not hold whole, and clear the others' marks.

        Once the run is over, a study of which nothing came needs none.
        """
        held = {uids for uids in wanted if self.folder.path(uids).exists()}
        short = {self._cases[uids.study] for uids in wanted if uids not in held} | self._listed_in_part
        absent = {uids.study for uids in wanted} - {uids.study for uids in held} if is_over else set()
        for study_uid, case in self._cases.items():
            mark_study(out, study_uid, case in short and study_uid not in absent)

    def fetch(self, missing: Sequence[InstanceUids]) -> None:
        """Retrieve these instances into the folder, and note each one that the PACS does not give."""
        for done, uids in enumerate(missing):
            self.progress("Fetching", done / len(missing))
            self.folder.awaited = uids
            with self._apart(f"{uids.series}/{uids.sop}: "):
                self.archive.retrieve(uids)
                if not self.folder.path(uids).exists():
                    raise RefusedError("sent something other than this whole-slide image")
            if self.folder.is_full:
                raise OSError(errno.ENOSPC, "the folder cannot be written; make room, and run this again")
        self.progress("Fetching", 1)

    def _instances(self, study_uid: str, subject: str) -> Iterator[InstanceUids]:
        """Yield the wanted instances of a study, and note it under `subject` if the PACS lists too few."""
        listing = list_study(self.archive, study_uid)
        self.problems += [f"{subject}it {problem}" for problem in listing.problems]
        for series_uid, instances in listing.slides.items():
            finer: set[str] | None = set()
            if self.selection.skips_finer_levels:
                finer = finer_than_graded(self.archive, study_uid, series_uid)
            if finer is None:
                self.notes.add(
                    "Where the PACS did not tell the pixel spacing, every pyramid level was fetched."
                )
            yield from (uids for uids in instances if uids.sop not in (finer or ()))

    @contextmanager
    def _apart(self, subject: str) -> Iterator[None]:
        """Note a refusal within the block under `subject`, so that it holds back nothing else."""
        try:
            yield
        except RefusedError as error:
            self.problems.append(f"{subject}it {error}")


def pull_slides(
    source: Destination,
    settings: Settings,
    selection: Selection,
    out: Path,
    move: bool,
    progress: Callable[[str, float], None],
) -> Pulled:
    """Fetch the selected slides into `out`. Raise GleasonError if none is found or the PACS is lost."""
    with ExitStack() as stack:
        folder = _Folder(out, stack.enter_context(_drafts(out)))
        archive = stack.enter_context(closing(archive_for(source, settings, folder, move)))
        if move:
            contexts = [build_context(VLWholeSlideMicroscopyImageStorage, [*READABLE_SYNTAXES])]
            contexts.append(build_context(VERIFICATION))
            handlers = [(evt.EVT_C_STORE, lambda event: int(folder.take(event.dataset_path)))]
            stack.enter_context(dimse_server(settings, lambda _: contexts, folder.new_file, handlers))
        pull = _Pull(archive, folder, selection, progress)
        try:
            wanted = pull.find()
            pull.mark_incomplete(out, wanted, is_over=False)  # first, since the run may be broken off
            if not wanted:
                causes = "; ".join(pull.problems) or "it has no slides of those dates"
                raise GleasonError(f"nothing was fetched from {source.address}: {causes}")
            missing = [uids for uids in wanted if not folder.path(uids).exists()]
            pull.fetch(missing)
            pull.mark_incomplete(out, wanted, is_over=True)
        except PeerError as error:
            advice = ". Run this again to go on" if folder.awaited else ""
            raise GleasonError(f"{source.address} {error}{advice}") from error
    fetched = [uids for uids in missing if folder.path(uids).exists()]
    lines = [*(f"Not fetched: {problem}" for problem in pull.problems), *pull.notes]
    lines.append(
        f"Fetched {len(fetched)} files of {len({uids.series for uids in fetched})} slides into {out}"
    )
    if len(wanted) > len(missing):
        lines.append(f"{len(wanted) - len(missing)} files were there already.")
    return Pulled("\n".join(lines), not pull.problems)


@contextmanager
def _drafts(out: Path) -> Iterator[Path]:
    """Lock and yield the folder for files on their way. What a killed run has left there goes first."""
    drafts = out / f"{DRAFT_PREFIX}pull"
    drafts.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(drafts / "lock").acquire(blocking=False)
    except Timeout as error:
        raise GleasonError(f"another pull is writing to {out}") from error
    with lock:
        for leftover in drafts.glob("*.part"):
            leftover.unlink()
        try:
            yield drafts
        finally:
            shutil.rmtree(drafts, ignore_errors=True)
