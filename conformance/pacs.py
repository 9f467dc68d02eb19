"""A small PACS on loopback that keeps what it is sent, and a scanner's way to send slides."""

import ssl
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from pydicom import Dataset
from pydicom.filereader import read_file_meta_info
from pydicom.uid import VLWholeSlideMicroscopyImageStorage
from pynetdicom import AE, AllStoragePresentationContexts, build_context, evt
from pynetdicom.association import Association
from pynetdicom.pdu_primitives import P_DATA

from dicom_io.read.syntaxes import READABLE_SYNTAXES
from dicom_io.services import STORAGE_COMMITMENT, VERIFICATION
from dicom_io.services.pynetdicom_internals import send_from_disk, send_pdus, store_request_pdus
from models.base.errors import GleasonError

AE_TITLE = "TESTPACS"
REPORT, CASE_SUMMARY = "Prostate biopsy findings", "Prostate biopsy case summary"


class Pacs:
    """A PACS that stores and commits.

    `answer` gives the status for each object, and those answered with success or a warning are kept.
    `commits` says which of them it commits to.
    """

    def __init__(
        self,
        port: int = 0,
        answer: Callable[[Dataset], int] = lambda dataset: 0,
        tls: ssl.SSLContext | None = None,
        refused_classes: Collection[str] = (),
    ) -> None:
        self.answer, self._tls = answer, tls
        self.commits: Callable[[str], bool] = lambda sop_uid: True
        self._objects: list[Dataset] = []
        self._changed = threading.Condition()
        self._entity = AE(AE_TITLE)
        offered = [
            build_context(context.abstract_syntax, [*READABLE_SYNTAXES])
            if context.abstract_syntax == VLWholeSlideMicroscopyImageStorage
            else context
            for context in AllStoragePresentationContexts
            if context.abstract_syntax not in refused_classes
        ]
        self._entity.supported_contexts = [
            *offered,
            build_context(VERIFICATION),
            build_context(STORAGE_COMMITMENT),
        ]
        self._port = self._listen(port)
        self.address = f"{AE_TITLE}@127.0.0.1:{self._port}"

    @contextmanager
    def down(self) -> Iterator[None]:
        """Keep the port closed for the length of the block."""
        self._entity.shutdown()
        yield
        self._listen(self._port)

    def _listen(self, port: int) -> int:
        """Start to listen, and return the port, which the system chooses for 0."""
        handlers = [(evt.EVT_C_STORE, self._store), (evt.EVT_N_ACTION, self._commit)]
        server = self._entity.start_server(("127.0.0.1", port), False, self._tls, handlers)  # type: ignore[arg-type]
        assert server is not None
        return int(server.server_address[1])

    def _commit(self, event: evt.Event) -> tuple[int, None]:
        """Answer a request for Storage Commitment, and report on the same association a moment later."""
        report = event.action_information
        asked = list(report.ReferencedSOPSequence)
        report.ReferencedSOPSequence = [item for item in asked if self.commits(item.ReferencedSOPInstanceUID)]
        report.FailedSOPSequence = [item for item in asked if item not in report.ReferencedSOPSequence]
        arguments = report, 1 + bool(report.FailedSOPSequence), STORAGE_COMMITMENT, f"{STORAGE_COMMITMENT}.1"
        threading.Timer(0.2, event.assoc.send_n_event_report, arguments).start()
        return 0, None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._entity.shutdown()

    def objects(self, study_uid: str | None = None) -> list[Dataset]:
        """Return what has arrived, of one study or of all."""
        with self._changed:
            return [dataset for dataset in self._objects if study_uid in (None, dataset.StudyInstanceUID)]

    def reports(
        self, study_uid: str | None = None, at_least: int = 0, timeout_s: float = 0, title: str = REPORT
    ) -> list[Dataset]:
        """Return the objects whose series has this title, after waiting for there to be enough."""

        def arrived() -> list[Dataset]:
            return [
                dataset
                for dataset in self.objects(study_uid)
                if dataset.get("SeriesDescription", "").startswith(title)
            ]

        with self._changed:
            self._changed.wait_for(lambda: len(arrived()) >= at_least, timeout_s)
            return arrived()

    def _store(self, event: evt.Event) -> int:
        """Answer a C-STORE."""
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        status = self.answer(dataset)
        if status == 0 or status >> 12 == 0xB:
            with self._changed:
                self._objects.append(dataset)
                self._changed.notify_all()
        return status


def send_files(paths: Sequence[Path], port: int, calling: str = "TESTSCANNER") -> list[Dataset]:
    """C-STORE each file on loopback, in its own transfer syntax, and return the responses."""
    entity = AE(calling)
    metas = [read_file_meta_info(path) for path in paths]
    for sop_class, syntax in {(meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID) for meta in metas}:
        entity.add_requested_context(sop_class, syntax)
    association = entity.associate("127.0.0.1", port, ae_title="GLEASON")
    if not association.is_established:
        raise GleasonError(f"the node on port {port} refused the association, or takes none of these files")
    send_from_disk(association)
    try:
        return [association.send_c_store(path) for path in paths]
    finally:
        association.release()


@contextmanager
def half_sent(path: Path, port: int) -> Iterator[tuple[Association, list[P_DATA]]]:
    """Send half of an instance, and yield the association with the PDUs that are left."""
    meta = read_file_meta_info(path)
    entity = AE("TESTSCANNER")
    entity.add_requested_context(meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID)
    association = entity.associate("127.0.0.1", port, ae_title="GLEASON")
    pdus = store_request_pdus(path, 16384)
    send_pdus(association, pdus[: len(pdus) // 2])
    yield association, pdus[len(pdus) // 2 :]
    association.abort()
