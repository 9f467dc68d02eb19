"""Takes a received file into the spool and the job store, by whichever way it came."""

import filecmp
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from sqlalchemy.exc import OperationalError
from zlib_ng.zlib_ng import crc32

from dicom_io.read.instance import DamagedFileError, Instance, NotASlideError
from dicom_io.read.syntaxes import READABLE_SYNTAXES
from dicom_io.services import StoreStatus
from plugin.config.settings import Settings
from plugin.receive.transfers import IncomingFile
from plugin.store.data_folder import DataFolder
from plugin.store.jobs import Jobs

_logger = logging.getLogger(__name__)

_META_START_BYTES = 144  # preamble, prefix, and the element with the meta group's length


class Outcome(NamedTuple):
    status: int
    cause: str = ""
    slide: int | None = None


@dataclass(frozen=True)
class Intake:
    settings: Settings
    folder: DataFolder
    jobs: Jobs

    def take(self, file: IncomingFile, study_uid: str | None = None, is_urgent: bool = False) -> Outcome:
        """Success means that file and row are flushed to disk, or that the settings discard its kind."""
        outcome = self._take(file, study_uid, is_urgent)
        if outcome.status:  # the rest of a cause may quote the file
            _logger.warning(
                "Refused an instance with status 0x%04X: %s", outcome.status, outcome.cause.split(" (")[0]
            )
        return outcome

    def _take(self, file: IncomingFile, study_uid: str | None, is_urgent: bool) -> Outcome:
        if file.is_dropped:
            return Outcome(StoreStatus.OUT_OF_RESOURCES, "the node's disk is low, or cannot be written")
        try:
            instance = Instance.read(file.path)
            if study_uid not in (None, instance.key.study_uid):
                return Outcome(StoreStatus.DOES_NOT_MATCH, "it belongs to another study than the URL names")
            if instance.header.file_meta.get("TransferSyntaxUID") not in READABLE_SYNTAXES:
                return Outcome(StoreStatus.SYNTAX_NOT_SUPPORTED, "its transfer syntax is not supported")
            return Outcome(StoreStatus.SUCCESS, slide=self._keep(instance, is_urgent or instance.is_urgent))
        except NotASlideError as error:
            is_discarded = self.settings.other_objects == "discard" and error.is_dicom
            return Outcome(StoreStatus.SUCCESS if is_discarded else StoreStatus.DOES_NOT_MATCH, str(error))
        except DamagedFileError as error:
            return Outcome(StoreStatus.CANNOT_UNDERSTAND, str(error))
        except (OSError, OperationalError) as error:
            _logger.error("An instance could not be stored: %s", getattr(error, "orig", error))
            return Outcome(StoreStatus.OUT_OF_RESOURCES, "the node cannot write to its data folder")

    def _keep(self, instance: Instance, is_urgent: bool) -> int | None:
        stored = self.jobs.stored_path(instance)
        twin = self.folder.root / stored if stored else None
        if twin and twin.exists() and filecmp.cmp(twin, instance.path, shallow=False):
            return None
        meta_bytes = _META_START_BYTES + instance.header.file_meta.get("FileMetaInformationGroupLength", 0)
        with instance.path.open("rb") as file, ThreadPoolExecutor(1) as during_the_flush:
            checksum = during_the_flush.submit(_checksum, file, meta_bytes)
            kept = self.folder.keep(instance.path)
        number = self.jobs.add_instance(
            instance, kept, checksum.result(), self.settings.quiet_seconds, is_urgent
        )
        _logger.info("Slide %d: stored an instance", number)
        return number


def _checksum(file: BinaryIO, start: int) -> str:
    """Of the data set alone, so that it is the same by any way that it is sent again."""
    crc = 0
    file.seek(start)
    while chunk := file.read(2**20):
        crc = crc32(chunk, crc)
    return f"{file.tell() - start}-{crc:08x}"
