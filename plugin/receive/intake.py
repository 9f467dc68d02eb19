"""Takes a received file into the spool and the job store, and tells one copy of an instance from another."""

import filecmp
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pydicom.tag import Tag
from sqlalchemy.exc import OperationalError
from zlib_ng.zlib_ng import crc32

from dicom_io.read.instance import DamagedFileError, Instance, NotASlideError
from dicom_io.read.syntaxes import READABLE_SYNTAXES
from dicom_io.services import STATUS_MEANINGS, StoreStatus
from plugin.config.process import kind_of
from plugin.config.settings import Settings
from plugin.receive.transfers import IncomingFile
from plugin.store.folder.data_folder import DataFolder
from plugin.store.jobs import Jobs

_META_START_BYTES = 144  # preamble, prefix, and the element with the meta group's length

_logger = logging.getLogger(__name__)


def data_set_checksum(instance: Instance, file: BinaryIO) -> str:
    """Return the length and CRC of a file's data set.

    The meta group is left out, so that the checksum is the same by any way that the instance is sent again.
    """
    start = _META_START_BYTES + instance.header.file_meta.get("FileMetaInformationGroupLength", 0)
    crc = 0
    file.seek(start)
    while chunk := file.read(2**20):
        crc = crc32(chunk, crc)
    return f"{file.tell() - start}-{crc:08x}"


def is_worse_copy(instance: Instance, held: Path | None) -> bool:
    """Tell whether an instance is cut short, and would replace a copy that had more.

    `held` is that copy's file, or None if retention has deleted it.
    """
    from dicom_io.read.frames import is_whole  # noqa: PLC0415 - 27 MB, which the listener seldom needs

    if is_whole(instance):
        return False
    if not held or not held.exists():
        return True
    try:
        return is_whole(Instance.read(held)) or held.stat().st_size > instance.path.stat().st_size
    except (DamagedFileError, NotASlideError):
        return False


class Outcome(NamedTuple):
    """What became of a file: its status, the cause of a refusal, and its slide's number if it was news."""

    status: int
    cause: str = ""
    slide: int | None = None


@dataclass(frozen=True)
class Intake:
    """The one way into the spool, for C-STORE, STOW-RS, uploads and the watch."""

    settings: Settings
    folder: DataFolder
    jobs: Jobs
    _filing: threading.Lock = field(default_factory=threading.Lock)  # two copies may arrive at once

    def take(self, file: IncomingFile, study_uid: str | None = None, is_urgent: bool = False) -> Outcome:
        """Store a received file, or refuse it. With `study_uid`, it must belong to that study.

        Success means that file and row are flushed to disk, or that the settings discard its kind.
        """
        outcome = self._take(file, study_uid, is_urgent)
        if outcome.status:  # its cause may quote the file
            meaning = STATUS_MEANINGS[StoreStatus(outcome.status)]
            _logger.warning("Refused an instance with status 0x%04X: %s", outcome.status, meaning)
        return outcome

    def _take(self, file: IncomingFile, study_uid: str | None, is_urgent: bool) -> Outcome:
        """Check a file, and keep it if it is a slide's instance that the node can read."""
        if file.is_dropped:
            return Outcome(StoreStatus.OUT_OF_RESOURCES, "the node's disk is low, or cannot be written")
        try:
            instance = Instance.read(file.path)
            if study_uid not in (None, instance.key.study_uid):
                return Outcome(StoreStatus.DOES_NOT_MATCH, "it belongs to another study than the URL names")
            if instance.header.file_meta.get("TransferSyntaxUID") not in READABLE_SYNTAXES:
                return Outcome(StoreStatus.SYNTAX_NOT_SUPPORTED, "its transfer syntax is not supported")
            if _may_end_within_a_uid(instance):
                return Outcome(StoreStatus.CANNOT_UNDERSTAND, "it is cut short within its header")
            return self._keep(instance, is_urgent or instance.is_urgent)
        except NotASlideError as error:
            is_discarded = self.settings.other_objects == "discard" and error.is_dicom
            return Outcome(StoreStatus.SUCCESS if is_discarded else StoreStatus.DOES_NOT_MATCH, str(error))
        except DamagedFileError as error:
            return Outcome(StoreStatus.CANNOT_UNDERSTAND, str(error))
        except (OSError, OperationalError) as error:
            _logger.error("An instance could not be stored: %s", kind_of(error))
            return Outcome(StoreStatus.OUT_OF_RESOURCES, "the node cannot write to its data folder")

    def _keep(self, instance: Instance, is_urgent: bool) -> Outcome:
        """Move an instance into the spool and give it a row, unless the very same file is there."""
        stored = self.jobs.stored_path(instance)
        twin = self.folder.root / stored if stored else None
        if twin and twin.exists() and filecmp.cmp(twin, instance.path, shallow=False):
            return Outcome(StoreStatus.SUCCESS)
        with instance.path.open("rb") as file, ThreadPoolExecutor(1) as during_the_flush:
            checksum = during_the_flush.submit(data_set_checksum, instance, file)
            name = self.folder.keep(instance.path)
        instance = replace(instance, path=self.folder.root / name)
        with self._filing:
            try:
                number = self._file(instance, name, checksum.result(), is_urgent)
            finally:
                # Unless it was filed, the sender is refused and keeps it.
                if not ((row := self.jobs.held_copy(instance)) and row.path == name):
                    self.folder.remove(name)
                self.folder.notes.drop_unfiled(name)
        if not number:
            _logger.warning("A copy of an instance is cut short. The one that came before it stands")
            return Outcome(
                StoreStatus.CANNOT_UNDERSTAND, "it is cut short, so the copy sent before it stands"
            )
        _logger.info("Slide %d: stored an instance", number)
        return Outcome(StoreStatus.SUCCESS, slide=number)

    def _file(self, instance: Instance, name: str, checksum: str, is_urgent: bool) -> int | None:
        """Add an instance's row and return its slide's number, or None if an earlier copy is better."""
        if held := self.jobs.held_copy(instance):
            if is_worse_copy(instance, self.folder.root / held.path if held.path else None):
                return None
            if held.path:
                self.folder.notes.add_replaced(held.path, name)
        return self.jobs.add_instance(instance, name, checksum, self.settings.quiet_seconds, is_urgent)


def _may_end_within_a_uid(instance: Instance) -> bool:
    """Tell whether a file is cut short at its series' UID, half of which would make a slide of its own."""
    return instance.is_cut_short and max(instance.header.keys()) == Tag("SeriesInstanceUID")
