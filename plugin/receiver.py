"""The DICOM listener: C-ECHO, and C-STORE of whole-slide images straight to disk."""

import filecmp
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pydicom import Dataset, uid
from pynetdicom import AE, _config, build_context, dimse_messages, evt
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from sqlalchemy.exc import OperationalError

from dicom_io.instance import DamagedFileError, Instance, NotASlideError
from dicom_io.syntaxes import READABLE_SYNTAXES
from models.errors import GleasonError
from plugin.data_folder import DataFolder
from plugin.settings import Settings
from plugin.store.jobs import JobStore
from plugin.transfers import Transfers

_logger = logging.getLogger(__name__)

_SLIDE = uid.VLWholeSlideMicroscopyImageStorage
_LARGEST_PDU_BYTES = 2**20
_IDLE_TIMEOUT_S = 300
# PS3.4 table B.2-1, and PS3.7 annex C.
_SOP_CLASS_NOT_SUPPORTED = 0x0122
_OUT_OF_RESOURCES = 0xA700
_DOES_NOT_MATCH_SOP_CLASS = 0xA900
_CANNOT_UNDERSTAND = 0xC000
# PS3.8 table 9-21: permanent, by the service user, calling AE title not recognised.
_UNKNOWN_CALLER = (1, 1, 3)


@dataclass(frozen=True)
class Receiver:
    settings: Settings
    folder: DataFolder
    store: JobStore
    transfers: Transfers

    @contextmanager
    def listen(self) -> Iterator[None]:
        _config.STORE_RECV_CHUNKED_DATASET = True
        # pynetdicom has no setting for where it writes, and forgets the file of a dropped connection.
        dimse_messages.NamedTemporaryFile = self.transfers.new_file  # type: ignore[attr-defined, assignment]
        entity = AE(self.settings.ae_title)
        entity.maximum_pdu_size = _LARGEST_PDU_BYTES
        entity.maximum_associations = 32
        entity.network_timeout = _IDLE_TIMEOUT_S
        entity.add_supported_context(Verification)
        address = str(self.settings.host), self.settings.dicom_port
        handlers = [(evt.EVT_REQUESTED, self._negotiate), (evt.EVT_C_STORE, self._answer_store)]
        try:
            entity.start_server(address, block=False, evt_handlers=handlers)  # type: ignore[arg-type]
        except OSError as error:
            raise GleasonError(
                f"cannot listen for DICOM on {address[0]}:{address[1]}: {error.strerror}"
            ) from error
        try:
            yield
        finally:
            entity.shutdown()

    def _negotiate(self, event: evt.Event) -> None:
        """Slides are offered here alone, so that a fault in this check lets no one store."""
        requestor = event.assoc.requestor
        request = requestor.primitive
        assert request is not None
        title, allowed = request.calling_ae_title, self.settings.allow
        if allowed and not any(caller.matches(title, requestor.address) for caller in allowed):
            _logger.warning("Refused %r at %s: not among the allowed callers", title, requestor.address)
            event.assoc.acse.send_reject(*_UNKNOWN_CALLER)
            event.assoc.kill()
            return
        contexts = request.presentation_context_definition_list
        # In the sender's order, which starts with what it has: another choice could cost a lossy conversion.
        offered = [
            syntax for one in contexts if one.abstract_syntax == _SLIDE for syntax in one.transfer_syntax
        ]
        syntaxes = [
            syntax for syntax in dict.fromkeys([*offered, *READABLE_SYNTAXES]) if syntax in READABLE_SYNTAXES
        ]
        event.assoc.acceptor.supported_contexts = [
            build_context(Verification),
            build_context(_SLIDE, [*syntaxes]),
        ]
        if not any(one.abstract_syntax in (_SLIDE, Verification) for one in contexts):
            _logger.warning("Refused what %r offered: no whole-slide image among it", title)

    def _answer_store(self, event: evt.Event) -> Dataset:
        if event.request.AffectedSOPClassUID != _SLIDE:
            return _refusal(_SOP_CLASS_NOT_SUPPORTED, "not a whole-slide image")
        try:
            self._keep(Instance.read(event.dataset_path))
        except NotASlideError as error:
            return _refusal(_DOES_NOT_MATCH_SOP_CLASS, str(error))
        except DamagedFileError as error:
            return _refusal(_CANNOT_UNDERSTAND, str(error))
        except (OSError, OperationalError):
            _logger.exception("An instance could not be stored")
            return _refusal(_OUT_OF_RESOURCES, "the node cannot write to its data folder")
        response = Dataset()
        response.Status = 0
        return response

    def _keep(self, instance: Instance) -> None:
        stored = self.store.stored_path(instance)
        twin = self.folder.root / stored if stored else None
        if twin and twin.exists() and filecmp.cmp(twin, instance.path, shallow=False):
            return
        path = self.folder.keep(instance.path)
        number = self.store.add_instance(instance, path, self.settings.quiet_seconds)
        _logger.info("Slide %d: stored an instance", number)


def _refusal(status: int, cause: str) -> Dataset:
    _logger.warning("Refused an instance with status 0x%04X: %s", status, cause)
    response = Dataset()
    response.Status = status
    response.ErrorComment = cause.encode("ascii", "replace").decode().replace("\\", "/")[:64]
    return response
