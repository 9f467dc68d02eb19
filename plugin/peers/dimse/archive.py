"""Searches a PACS by C-FIND and retrieves from it by C-GET or C-MOVE, in the Study Root model."""

from collections.abc import Mapping
from contextlib import ExitStack
from itertools import islice
from typing import Any

from pydicom import Dataset, uid
from pynetdicom import build_role, evt
from pynetdicom.association import Association
from pynetdicom.status import STATUS_PENDING, code_to_category

from dicom_io.read.syntaxes import READABLE_SYNTAXES
from dicom_io.services import STUDY_ROOT_FIND, STUDY_ROOT_GET, STUDY_ROOT_MOVE
from dicom_io.services.pynetdicom_internals import receive_into
from plugin.config.settings import Destination, Settings
from plugin.peers.archive import MOST_MATCHES, CutShortError, Inbox, InstanceUids, QueryLevel
from plugin.peers.dimse.association import associated
from plugin.peers.peer import PeerError, RefusedError

_SLIDE = uid.VLWholeSlideMicroscopyImageStorage
_ANSWER_TIMEOUT_S = 120  # of silence
_MOVE_TIMEOUT_S = 1800  # the instance comes on another association meanwhile
_UNKNOWN_MOVE_DESTINATION = 0xA801


class DimseArchive:
    """An `Archive` at an AE title.

    With `move`, the instances go to the node's own AE title, where someone else must be listening.
    """

    def __init__(self, destination: Destination, settings: Settings, inbox: Inbox | None, move: bool) -> None:
        self._destination, self._settings, self._inbox = destination, settings, inbox
        self._retrieval = STUDY_ROOT_MOVE if move else STUDY_ROOT_GET
        self._open = ExitStack()
        self._association: Association | None = None

    def find(self, level: QueryLevel, keys: Mapping[str, str]) -> list[Dataset]:
        """Return the matches of a C-FIND. Raise CutShortError unless it ends in success."""
        association = self._offering(STUDY_ROOT_FIND, "does not offer C-FIND in the Study Root model")
        association.dimse_timeout = _ANSWER_TIMEOUT_S
        responses = association.send_c_find(_identifier(level, keys), STUDY_ROOT_FIND)
        answers = list(islice(responses, MOST_MATCHES + 1))
        matches = [match for _, match in answers if match]
        if len(answers) > MOST_MATCHES:
            association.abort()
            raise CutShortError(f"has more than {MOST_MATCHES} matches for one search", matches)
        if status := self._final_status(answers[-1][0]):
            raise CutShortError(
                f"ended a search with status 0x{status:04X}: it may limit the number of matches, "
                f"or not let {self._settings.ae_title} search",
                matches,
            )
        if any(match is None for _, match in answers[:-1]):
            raise CutShortError("gave a search result that cannot be read", matches)
        return matches

    def headers(self, study_uid: str, series_uid: str) -> list[Dataset]:
        """Return the type of each instance of a series, and its pixel spacing if the PACS tells that."""
        keys = dict.fromkeys(("SOPInstanceUID", "ImageType", "SharedFunctionalGroupsSequence"), "")
        return self.find(
            QueryLevel.IMAGE, keys | {"StudyInstanceUID": study_uid, "SeriesInstanceUID": series_uid}
        )

    def retrieve(self, uids: InstanceUids) -> None:
        """Have the PACS send one instance, or raise RefusedError if it does not."""
        keys = dict(zip(("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"), uids, strict=True))
        identifier, title = _identifier(QueryLevel.IMAGE, keys), self._settings.ae_title
        if self._retrieval == STUDY_ROOT_MOVE:
            association = self._offering(STUDY_ROOT_MOVE, "does not offer C-MOVE; try C-GET")
            association.dimse_timeout = _MOVE_TIMEOUT_S
            answers = list(association.send_c_move(identifier, title, STUDY_ROOT_MOVE))
            advice = f"check the host and port that it has for {title}"
        else:
            association = self._offering(STUDY_ROOT_GET, "does not offer C-GET; have it use C-MOVE (move)")
            association.dimse_timeout = _ANSWER_TIMEOUT_S
            answers = list(association.send_c_get(identifier, STUDY_ROOT_GET))
            advice = "its log will say why"
        last = answers[-1][0]
        if (status := self._final_status(last)) == _UNKNOWN_MOVE_DESTINATION:
            raise PeerError(f"does not know {title} as a destination for C-MOVE; have it entered there")
        if status or last.get("NumberOfCompletedSuboperations") == 0:
            raise RefusedError(f"did not send an instance (status 0x{status:04X}): {advice}")

    def close(self) -> None:
        """Release the association. The next request opens a new one."""
        self._association = None
        self._open.close()

    def _final_status(self, answer: Dataset) -> int:
        """Return the status of a request's last response, or raise PeerError if no final one came."""
        if "Status" not in answer or code_to_category(answer.Status) == STATUS_PENDING:
            self.close()
            raise PeerError(f"broke off, or fell silent; check that it lets {self._settings.ae_title} query")
        return int(answer.Status)

    def _offering(self, service: uid.UID, otherwise: str) -> Association:
        """Return an association that has this service, or raise PeerError with the words of `otherwise`."""
        if not self._association or not self._association.is_established:
            self.close()
            self._association = self._associate()
        if not any(context.abstract_syntax == service for context in self._association.accepted_contexts):
            raise PeerError(otherwise)
        return self._association

    def _associate(self) -> Association:
        """Open an association for searching and retrieving."""
        contexts = [(service, uid.ImplicitVRLittleEndian) for service in (STUDY_ROOT_FIND, self._retrieval)]
        roles, handlers = [], list[Any]()
        if self._retrieval == STUDY_ROOT_GET and (inbox := self._inbox):
            # A context for each syntax, so that the PACS need not convert.
            contexts += [(_SLIDE, syntax) for syntax in READABLE_SYNTAXES]
            roles.append(build_role(_SLIDE, scp_role=True))
            handlers.append((evt.EVT_CONN_OPEN, receive_into, [inbox.new_file]))
            handlers.append((evt.EVT_C_STORE, lambda event: int(inbox.take(event.dataset_path))))
        return self._open.enter_context(
            associated(self._destination, self._settings, contexts, handlers, roles)
        )


def _identifier(level: QueryLevel, keys: Mapping[str, str]) -> Dataset:
    """Return the data set of a query with these keys."""
    identifier = Dataset()
    if not all(value.isascii() for value in keys.values()):
        identifier.SpecificCharacterSet = "ISO_IR 192"
    identifier.QueryRetrieveLevel = str(level)
    for keyword, value in keys.items():
        setattr(identifier, keyword, value or None)
    return identifier
