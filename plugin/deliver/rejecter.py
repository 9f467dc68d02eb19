"""Takes outdated results back from a destination that asks for that.

It works in its sender's thread, so that no object can follow its own note.
"""

import logging
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydicom.errors import InvalidDicomError

from dicom_io.write.codes import replace_codes
from dicom_io.write.rejection_note import header_for_note, rejection_note
from plugin.config.settings import Settings
from plugin.deliver.routing import converted_upload
from plugin.peers.connect import peer_for
from plugin.peers.peer import NothingToReject, Outcomes, PeerError
from plugin.store.exchange.rejections import Rejections, SentObjectRow
from plugin.store.folder.data_folder import DataFolder
from plugin.store.schema import DeliveryRow

_logger = logging.getLogger(__name__)

_OBJECTS_AT_ONCE = 200


@dataclass
class Rejecter:
    """Records what one PACS confirms, and sends it a rejection note when that is outdated."""

    name: str
    settings: Settings
    folder: DataFolder
    rejections: Rejections
    _last_result_id: int | None = None

    def withdraw_replaced(self) -> None:
        """Make notes due for the objects of results that have been replaced since the last call."""
        if self._last_result_id is None:
            self._record_earlier_ones()
        self._last_result_id = self.rejections.withdraw_replaced(self.name, self._last_result_id or 0)

    def recording(self, waiting: Mapping[Path, DeliveryRow], outcomes: Outcomes) -> Outcomes:
        """Pass on the outcomes of sending, and record each object that was stored.

        The headers are read first, since a slide may be deleted while its objects are on their way.
        """
        headers = self._headers(waiting.values())
        images = {
            path: (image.key.series_uid, header_for_note(path))
            for path, delivery in waiting.items()
            if delivery.is_image and delivery.result_id and (image := converted_upload(path))
        }
        for path, problem in outcomes:
            if not problem and waiting[path] in headers:
                self.rejections.record([(waiting[path], headers[waiting[path]])])
            yield path, problem
            # From here on the image is marked as sent, so whoever takes it back later has it rejected.
            if not problem and path in images and self.rejections.is_retired(images[path][0]):
                self.rejections.record([(waiting[path], images[path][1])])

    def send_next_note(self) -> None:
        """Send the next rejection note that is due, if there is one."""
        if objects := self.rejections.next_due(self.name):
            self._reject(objects)

    def _reject(self, objects: Sequence[SentObjectRow]) -> None:
        """Send one note for these objects, and record how that ended."""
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
        if not problem or (isinstance(problem, NothingToReject) and len(objects) == 1):
            self.rejections.rejected(objects)
        elif isinstance(problem, NothingToReject):
            # dcm4chee drops the whole note for one such object, so the others would stay in view.
            for row in objects:
                self._reject([row])
        else:
            _logger.warning("Rejection note: %s %s. Will try again", destination.address, problem)
            self.rejections.put_off(objects, f"{destination.address} {problem} (a rejection note)")

    def _record_earlier_ones(self) -> None:
        """Record the objects that the PACS confirmed before it was set to get notes."""
        last_id = 0
        while sent := self.rejections.unrecorded(self.name, last_id, _OBJECTS_AT_ONCE):
            self.rejections.record(list(self._headers(sent).items()))
            last_id = sent[-1].id

    def _headers(self, deliveries: Iterable[DeliveryRow]) -> dict[DeliveryRow, bytes]:
        """Return the header of each result whose file is still there. Images are left out."""
        headers = {}
        for delivery in deliveries:
            if not delivery.is_image:
                with suppress(FileNotFoundError, InvalidDicomError):
                    headers[delivery] = header_for_note(self.folder.root / delivery.path)
        return headers
