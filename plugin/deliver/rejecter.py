"""Takes outdated results back from a destination that asks for that.

It works in its sender's thread, so that no object can follow its own note.
"""

import logging
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydicom.errors import InvalidDicomError

from dicom_io.write.codes import replace_codes
from dicom_io.write.rejection_note import header_for_note, rejection_note
from plugin.config.settings import Settings
from plugin.peers.connect import peer_for
from plugin.peers.peer import PeerError
from plugin.store.exchange.rejections import Rejections
from plugin.store.folder.data_folder import DataFolder
from plugin.store.schema import DeliveryRow

_logger = logging.getLogger(__name__)

_OBJECTS_AT_ONCE = 200
_LONGEST_WAIT_S = 300
Outcomes = Iterator[tuple[Path, str | None]]


@dataclass
class Rejecter:
    name: str
    settings: Settings
    folder: DataFolder
    rejections: Rejections
    _last_result_id: int | None = None

    def withdraw_replaced(self) -> None:
        if self._last_result_id is None:
            self._record_earlier_ones()
        self._last_result_id = self.rejections.withdraw_replaced(self.name, self._last_result_id or 0)

    def recording(self, waiting: Mapping[Path, DeliveryRow], outcomes: Outcomes) -> Outcomes:
        """The headers are read first, since a slide may be deleted while its objects are on their way."""
        headers = self._headers(waiting.values())
        for path, problem in outcomes:
            if not problem and waiting[path] in headers:
                self.rejections.record([(waiting[path], headers[waiting[path]])])
            yield path, problem

    def send_next_note(self) -> None:
        if not (objects := self.rejections.next_due(self.name)):
            return
        outdated_at = datetime.fromtimestamp(objects[0].outdated_at or 0).astimezone()
        note = rejection_note([row.header for row in objects if row.header], outdated_at)
        replace_codes(note, self.settings.codes)
        destination = self.settings.destinations[self.name]
        with tempfile.NamedTemporaryFile(prefix="gleason-", suffix=".dcm") as file:
            note.save_as(file.name, enforce_file_format=True)
            try:
                [(_, problem)] = peer_for(destination, self.settings).store([Path(file.name)])
            except PeerError as error:
                problem = str(error)
        if problem:
            _logger.warning("Rejection note: %s %s. Will try again", destination.address, problem)
            self.rejections.put_off(
                objects, f"{destination.address} {problem} (a rejection note)", _LONGEST_WAIT_S
            )
        else:
            self.rejections.rejected(objects)

    def _record_earlier_ones(self) -> None:
        last_id = 0
        while sent := self.rejections.unrecorded(self.name, last_id, _OBJECTS_AT_ONCE):
            self.rejections.record(list(self._headers(sent).items()))
            last_id = sent[-1].id

    def _headers(self, deliveries: Iterable[DeliveryRow]) -> dict[DeliveryRow, bytes]:
        """Of those whose files are still there. A slide's image is never rejected."""
        headers = {}
        for delivery in deliveries:
            if not delivery.is_image:
                with suppress(FileNotFoundError, InvalidDicomError):
                    headers[delivery] = header_for_note(self.folder.root / delivery.path)
        return headers
