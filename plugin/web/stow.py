"""STOW-RS: slides by DICOMweb, for senders that know the token."""

import hmac
from contextlib import ExitStack, closing, suppress

from flask import Blueprint, Response, abort, request
from pydicom import Dataset
from pydicom.filereader import read_file_meta_info
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from dicom_io.services import StoreStatus
from plugin.peers.multipart import CHUNK_BYTES, MultipartError, split_parts
from plugin.receive.transfers import IncomingFile
from plugin.web.parts import node

routes = Blueprint("stow", __name__, url_prefix="/dicom-web")


@routes.post("/studies")
@routes.post("/studies/<study_uid>")
def store(study_uid: str | None = None) -> Response:
    _require_token()
    if cause := node().health.why_not_accepting:
        abort(503, cause)
    if (
        request.mimetype != "multipart/related"
        or request.mimetype_params.get("type", "application/dicom") != "application/dicom"
    ):
        abort(415, 'Send multipart/related; type="application/dicom".')
    answer = Dataset()
    answer.RetrieveURL, answer.ReferencedSOPSequence = None, []
    failed: list[Dataset] = []
    with ExitStack() as files:
        chunks = iter(lambda: request.stream.read(CHUNK_BYTES), b"")
        try:
            for file in split_parts(
                request.content_type,
                chunks,
                lambda: files.enter_context(closing(node().transfers.new_file())),
            ):
                item = _reference(file)
                if status := node().intake.take(file, study_uid).status:
                    item.FailureReason = int(status)
                (failed if status else answer.ReferencedSOPSequence).append(item)
                file.close()
        except MultipartError as error:
            abort(400, str(error))
    if failed:
        answer.FailedSOPSequence = failed
    elif not answer.ReferencedSOPSequence:
        abort(400, "The body has no parts.")
    is_busy = all(item.FailureReason == StoreStatus.OUT_OF_RESOURCES for item in failed)
    status = 200 if not failed else 202 if answer.ReferencedSOPSequence else 503 if is_busy else 409
    return Response(answer.to_json(), status, content_type="application/dicom+json")


def _require_token() -> None:
    if not (token := node().settings.stow_token):
        abort(404, "STOW-RS is off until stow_token is set.")
    given = request.authorization and (request.authorization.token or request.authorization.get("password"))
    if not hmac.compare_digest((given or "").encode(), token.get_secret_value().encode()):
        raise Unauthorized(www_authenticate=WWWAuthenticate("basic", {"realm": "gleason-node"}))


def _reference(file: IncomingFile) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID = item.ReferencedSOPInstanceUID = None
    with suppress(Exception):  # a part that is not DICOM can fail in any way, and is refused by the intake
        meta = read_file_meta_info(file.path)
        item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = (
            meta.MediaStorageSOPClassUID,
            meta.MediaStorageSOPInstanceUID,
        )
    return item
