"""C-ECHO, C-STORE and Storage Commitment, as their user."""

import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydicom import Dataset, dcmread, uid
from pydicom.errors import InvalidDicomError
from pydicom.filereader import read_file_meta_info
from pynetdicom import AE, _config, evt
from pynetdicom.association import Association
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from dicom_io.services import STORAGE_COMMITMENT, VERIFICATION
from plugin.config.addresses import DimseAddress
from plugin.peers.peer import TIMEOUT_S, PeerError, refusal

_COMMITMENT_INSTANCE, _REQUEST_COMMITMENT = "1.2.840.10008.1.20.1.1", 1
_PLAIN_SYNTAXES = uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian
_REPORT_WAIT_S = 2
_SLOWEST_BYTES_PER_S = 1e6
_Context = tuple[uid.UID, uid.UID]


@dataclass(frozen=True)
class DimsePeer:
    address: DimseAddress
    own_ae_title: str
    tls: ssl.SSLContext | None

    def ping(self) -> None:
        with self._associated([(VERIFICATION, uid.ImplicitVRLittleEndian)]) as association:
            if not association.is_established or association.send_c_echo().get("Status") != 0:
                raise PeerError("is there, but does not answer C-ECHO")

    def store(self, paths: Sequence[Path]) -> Iterator[tuple[Path, str | None]]:
        _config.STORE_SEND_CHUNKED_DATASET = True
        waiting: dict[Path, _Context] = {}
        for path in paths:
            try:
                meta = read_file_meta_info(path)
                waiting[path] = meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID
            except (OSError, InvalidDicomError, AttributeError) as error:
                yield path, f"was not sent a file that cannot be read: {error}"
        while waiting:  # a new association for the rest, if one object makes the peer break off
            contexts = set(waiting.values())
            contexts |= {
                (kind, plain) for kind, own in contexts if own in _PLAIN_SYNTAXES for plain in _PLAIN_SYNTAXES
            }
            with self._associated(sorted(contexts)) as association:
                for path in list(waiting):
                    yield path, _store(association, path, *waiting.pop(path))
                    if association.accepted_contexts and not association.is_established:
                        break

    def ask_commitment(
        self, transaction_uid: str, paths: Sequence[Path], on_report: Callable[[Dataset], None]
    ) -> None:
        """The report may come at once on this association, or at any time to the listener."""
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
        with self._associated(contexts, [(evt.EVT_N_EVENT_REPORT, report)]) as association:
            if not association.is_established:
                raise PeerError("does not offer Storage Commitment; turn storage_commitment off for it")
            answer, _ = association.send_n_action(
                request, _REQUEST_COMMITMENT, STORAGE_COMMITMENT, _COMMITMENT_INSTANCE
            )
            if (status := answer.get("Status")) != 0:
                raise PeerError(
                    refusal("Storage Commitment", status) if status else "broke off without an answer"
                )
            time.sleep(_REPORT_WAIT_S)

    @contextmanager
    def _associated(
        self, contexts: Sequence[_Context], handlers: Sequence[Any] = ()
    ) -> Iterator[Association]:
        """It is not established if the peer took none of the contexts."""
        entity = AE(self.own_ae_title)
        entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = TIMEOUT_S
        entity.network_timeout = None  # it counts silence from the peer, which a long upload is full of
        for context in contexts:
            entity.add_requested_context(*context)
        title, host, port = self.address
        try:
            association = entity.associate(
                host,
                port,
                ae_title=title,
                tls_args=(self.tls, host) if self.tls else None,
                evt_handlers=list(handlers),
            )
        except OSError as error:
            raise PeerError(f"cannot be found: {error.strerror}") from error
        if association.is_rejected:
            raise PeerError(
                f"rejected the association; check its AE title, and that it knows {self.own_ae_title}"
            )
        if not association.is_established and not association.rejected_contexts:
            what = "both sides' certificates" if self.tls else "whether it wants TLS"
            raise PeerError(f"does not answer; check its host and port, the firewall, and {what}")
        try:
            yield association
        finally:
            association.release()


def _store(association: Association, path: Path, kind: uid.UID, syntax: uid.UID) -> str | None:
    accepted = {
        one.transfer_syntax[0] for one in association.accepted_contexts if one.abstract_syntax == kind
    }
    if not accepted:
        return f"does not accept {kind.name} in {syntax.name}: have that enabled there"
    try:
        association.dimse_timeout = TIMEOUT_S + path.stat().st_size / _SLOWEST_BYTES_PER_S
        status = association.send_c_store(path if syntax in accepted else dcmread(path)).get("Status")
    except (OSError, RuntimeError, ValueError, AttributeError) as error:
        return f"could not be sent {kind.name}: {error}"
    if status is None:
        association.abort()
        return "broke off without an answer"
    return (
        None if code_to_category(status) in (STATUS_SUCCESS, STATUS_WARNING) else refusal(kind.name, status)
    )
