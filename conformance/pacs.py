"""A small PACS on loopback that keeps what it is sent, and a scanner's way to send slides."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from pydicom import Dataset
from pydicom.filereader import read_file_meta_info
from pynetdicom import AE, AllStoragePresentationContexts, _config, evt

from models.errors import GleasonError

AE_TITLE = "TESTPACS"


class Pacs:
    """`answer` gives the status for each object; only those answered with success are kept."""

    def __init__(self, port: int = 0, answer: Callable[[Dataset], int] = lambda dataset: 0) -> None:
        self.answer = answer
        self._objects: list[Dataset] = []
        self._changed = threading.Condition()
        entity = AE(AE_TITLE)
        entity.supported_contexts = AllStoragePresentationContexts
        self._entity = entity
        server = entity.start_server(
            ("127.0.0.1", port), block=False, evt_handlers=[(evt.EVT_C_STORE, self._store)]
        )
        assert server is not None
        self.address = f"{AE_TITLE}@127.0.0.1:{server.server_address[1]}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._entity.shutdown()

    def objects(self, study_uid: str | None = None) -> list[Dataset]:
        """What has arrived, of one study or of all."""
        with self._changed:
            return [dataset for dataset in self._objects if study_uid in (None, dataset.StudyInstanceUID)]

    def reports(self, study_uid: str | None = None, at_least: int = 0, timeout_s: float = 0) -> list[Dataset]:
        """The reports among them, after waiting for there to be enough."""

        def arrived() -> list[Dataset]:
            return [dataset for dataset in self.objects(study_uid) if dataset.Modality == "SR"]

        with self._changed:
            self._changed.wait_for(lambda: len(arrived()) >= at_least, timeout_s)
            return arrived()

    def _store(self, event: evt.Event) -> int:
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        status = self.answer(dataset)
        if status == 0:
            with self._changed:
                self._objects.append(dataset)
                self._changed.notify_all()
        return status


def send_files(paths: Sequence[Path], port: int, calling: str = "TESTSCANNER") -> list[Dataset]:
    """C-STORE each file on loopback, in its own transfer syntax, and return the responses."""
    _config.STORE_SEND_CHUNKED_DATASET = True
    entity = AE(calling)
    metas = [read_file_meta_info(path) for path in paths]
    for sop_class, syntax in {(meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID) for meta in metas}:
        entity.add_requested_context(sop_class, syntax)
    association = entity.associate("127.0.0.1", port, ae_title="GLEASON")
    if not association.is_established:
        raise GleasonError(f"the node on port {port} refused the association, or takes none of these files")
    try:
        return [association.send_c_store(path) for path in paths]
    finally:
        association.release()
