"""A PACS as a destination over DIMSE: the node is the user of C-ECHO, C-STORE and Storage Commitment."""

import shutil
import struct
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset, dcmread, uid
from pydicom.errors import InvalidDicomError
from pydicom.filereader import read_file_meta_info
from pynetdicom import evt
from pynetdicom.association import Association
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from dicom_io.services import STALL_TIMEOUT_S, STORAGE_COMMITMENT, STORAGE_COMMITMENT_INSTANCE, VERIFICATION
from dicom_io.services.pynetdicom_internals import send_from_disk
from plugin.config.settings import Destination, Settings
from plugin.peers.dimse.association import Context, associated
from plugin.peers.peer import Outcomes, PeerError, RefusedError, refusal, storage_problem

REQUEST_COMMITMENT = 1  # the action type
_PLAIN_SYNTAXES = uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian
_PIXEL_DATA_TAG = struct.pack("<HH", 0x7FE0, 0x0010)
COMMITMENT_REPORT_WAIT_S = 2
_SLOWEST_BYTES_PER_S = 1e6


@dataclass(frozen=True)
class DimsePeer:
    """A destination at AET@HOST:PORT."""

    destination: Destination
    settings: Settings

    def ping(self) -> None:
        """Send a C-ECHO, and raise PeerError unless it succeeds."""
        contexts = [(VERIFICATION, uid.ImplicitVRLittleEndian)]
        with associated(self.destination, self.settings, contexts) as association:
            if not association.is_established or association.send_c_echo().get("Status") != 0:
                raise RefusedError("is there, but does not answer C-ECHO")

    def store(self, paths: Sequence[Path]) -> Outcomes:
        """Send each file with C-STORE, and yield it with its problem, if any."""
        waiting: dict[Path, Context] = {}
        for path in paths:
            try:
                meta = read_file_meta_info(path)
                waiting[path] = meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID
            except (OSError, InvalidDicomError, AttributeError) as error:
                yield path, f"was not sent a file that cannot be read: {error}"
        while waiting:  # a new association for the rest, if one object makes the peer break off
            plain = {sop_class for sop_class, syntax in waiting.values() if syntax in _PLAIN_SYNTAXES}
            contexts = {*waiting.values(), *((kind, syntax) for kind in plain for syntax in _PLAIN_SYNTAXES)}
            with associated(self.destination, self.settings, sorted(contexts)) as association:
                if association.is_established:
                    send_from_disk(association)
                for path in list(waiting):
                    yield path, _store(association, path, *waiting.pop(path))
                    if association.accepted_contexts and not association.is_established:
                        break

    def ask_commitment(
        self, transaction_uid: str, paths: Sequence[Path], on_report: Callable[[Dataset], None]
    ) -> None:
        """Ask the PACS to commit to storing these files.

        Its report may come at once on this association, to `on_report`, or at any time to the listener.
        """
        request = Dataset()
        request.TransactionUID, request.ReferencedSOPSequence = transaction_uid, []
        for meta in map(read_file_meta_info, paths):
            request.ReferencedSOPSequence.append(item := Dataset())
            item.ReferencedSOPClassUID = meta.MediaStorageSOPClassUID
            item.ReferencedSOPInstanceUID = meta.MediaStorageSOPInstanceUID

        def report(event: evt.Event) -> tuple[int, None]:
            on_report(event.event_information)
            return 0, None

        contexts = [(STORAGE_COMMITMENT, uid.ImplicitVRLittleEndian)]
        handlers = [(evt.EVT_N_EVENT_REPORT, report)]
        with associated(self.destination, self.settings, contexts, handlers) as association:
            if not association.is_established:
                raise PeerError("does not offer Storage Commitment; turn storage_commitment off for it")
            answer, _ = association.send_n_action(
                request, REQUEST_COMMITMENT, STORAGE_COMMITMENT, STORAGE_COMMITMENT_INSTANCE
            )
            if (status := answer.get("Status")) != 0:
                raise PeerError(
                    refusal("Storage Commitment", status) if status else "broke off without an answer"
                )
            time.sleep(COMMITMENT_REPORT_WAIT_S)


def _store(association: Association, path: Path, sop_class: uid.UID, syntax: uid.UID) -> str | None:
    """Send one file, recoded if the peer wants the other plain syntax, and return its problem, if any."""
    usable = _PLAIN_SYNTAXES if syntax in _PLAIN_SYNTAXES else [syntax]
    accepted = {
        context.transfer_syntax[0]
        for context in association.accepted_contexts
        if context.abstract_syntax == sop_class and context.transfer_syntax[0] in usable
    }
    if not accepted:
        return f"does not accept {sop_class.name} in {syntax.name}: have that enabled there"
    try:
        association.dimse_timeout = STALL_TIMEOUT_S + path.stat().st_size / _SLOWEST_BYTES_PER_S
        if syntax in accepted:
            status = association.send_c_store(path).get("Status")
        else:
            with _recoded(path, accepted.pop()) as copy:
                status = association.send_c_store(copy).get("Status")
    except ConnectionError:
        status = None
    except (OSError, RuntimeError, ValueError, AttributeError) as error:
        return f"could not be sent {sop_class.name}: {error}"
    if status is None:
        association.abort()
        return "broke off without an answer"
    is_stored = code_to_category(status) in (STATUS_SUCCESS, STATUS_WARNING)
    return None if is_stored else storage_problem(sop_class, status)


@contextmanager
def _recoded(path: Path, syntax: uid.UID) -> Iterator[Path]:
    """Yield a temporary copy in the other of explicit and implicit VR, without loading its pixels whole."""
    with path.open("rb") as source, tempfile.NamedTemporaryFile(prefix="gleason-") as copy:
        header = dcmread(source, stop_before_pixels=True)
        header.file_meta.TransferSyntaxUID = syntax
        header.save_as(copy)
        if tag := source.read(4):
            if tag != _PIXEL_DATA_TAG:
                raise ValueError(f"its pixels cannot be written in {syntax.name}")
            if syntax.is_implicit_VR:
                source.read(4)  # the VR, and two reserved bytes
            copy.write(tag if syntax.is_implicit_VR else tag + b"OW\0\0")
            length = source.read(4)
            copy.write(length)
            end = copy.tell() + int.from_bytes(length, "little")
            shutil.copyfileobj(source, copy)
            copy.truncate(min(end, copy.tell()))  # only padding may follow
        copy.flush()
        yield Path(copy.name)
