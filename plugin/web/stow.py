"""Takes slides by STOW-RS, from senders that know the token."""

import hmac
from contextlib import ExitStack, closing, suppress
from xml.etree import ElementTree

from flask import Blueprint, Response, abort, request
from pydicom import Dataset
from pydicom.filereader import read_file_meta_info
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from dicom_io.services import StoreStatus
from plugin.peers.multipart import CHUNK_BYTES, MultipartError, media_type, split_parts
from plugin.receive.transfers import IncomingFile
from plugin.web.parts import node

routes = Blueprint("stow", __name__, url_prefix="/dicom-web")

_DICOM = "application/dicom"
_JSON, _XML = ("application/dicom+json", "application/json"), ("application/dicom+xml", "application/xml")
_NATIVE_MODEL = "http://dicom.nema.org/PS3.19/models/NativeDICOM"


@routes.post("/studies")
@routes.post("/studies/<study_uid>")
def store(study_uid: str | None = None) -> Response:
    """Store each part of the body, and answer with what was stored and what failed, in JSON or XML."""
    _require_token()
    if cause := node().health.why_not_accepting:
        abort(503, cause)
    kind, parameters = media_type(request.content_type or "")
    if kind != "multipart/related" or parameters.get("type", _DICOM).lower() != _DICOM:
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
    wanted = (kind.partition(";")[0].strip().lower() for kind in request.accept_mimetypes.values())
    if next((kind for kind in wanted if kind in _JSON + _XML), None) in _XML:
        document = _in_xml(answer, ElementTree.Element("NativeDicomModel", xmlns=_NATIVE_MODEL))
        return Response(
            ElementTree.tostring(document, "utf-8", xml_declaration=True), status, content_type=_XML[0]
        )
    return Response(answer.to_json(), status, content_type=_JSON[0])


def _in_xml(dataset: Dataset, parent: ElementTree.Element) -> ElementTree.Element:
    """Add a data set to an element in the Native DICOM Model of PS3.19, and return that element.

    Only single values and sequences are written.
    """
    for element in dataset:
        names = {"tag": f"{element.tag:08X}", "vr": str(element.VR), "keyword": element.keyword}
        attribute = ElementTree.SubElement(parent, "DicomAttribute", names)
        if element.VR == "SQ":
            for number, item in enumerate(element.value, 1):
                _in_xml(item, ElementTree.SubElement(attribute, "Item", number=str(number)))
        elif not element.is_empty:
            ElementTree.SubElement(attribute, "Value", number="1").text = str(element.value)
    return parent


def _require_token() -> None:
    """End the request unless it has `stow_token`, as a bearer token or as a password."""
    if not (token := node().settings.stow_token):
        abort(404, "STOW-RS is off until stow_token is set.")
    given = request.authorization and (request.authorization.token or request.authorization.get("password"))
    if not hmac.compare_digest((given or "").encode(), token.get_secret_value().encode()):
        raise Unauthorized(www_authenticate=WWWAuthenticate("basic", {"realm": "gleason-node"}))


def _reference(file: IncomingFile) -> Dataset:
    """Return the item that names a received file in the answer. Its UIDs are empty if it is not DICOM."""
    item = Dataset()
    item.ReferencedSOPClassUID = item.ReferencedSOPInstanceUID = None
    with suppress(Exception):  # a part that is not DICOM can fail in any way, and is refused by the intake
        meta = read_file_meta_info(file.path)
        item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = (
            meta.MediaStorageSOPClassUID,
            meta.MediaStorageSOPInstanceUID,
        )
    return item
