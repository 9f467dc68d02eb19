"""Takes slides from the browser. Each file is a request of its own, streamed to disk."""

import multiprocessing
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from flask import Blueprint, Response, abort, render_template, request
from pydicom.misc import is_dicom

from dicom_io.read.instance import DamagedFileError, Instance, NotASlideError, SlideKey
from models.base.errors import GleasonError
from models.base.files import DRAFT_PREFIX, file_sha256
from models.case.identity.identifiers import meant
from plugin.config.process import set_up_process
from plugin.peers.multipart import CHUNK_BYTES
from plugin.receive.transfers import IncomingFile
from plugin.receive.uploads import Placement, TypedIdentity, convert_placed, place
from plugin.store.schema import SlideRow
from plugin.web.audit_trail import note
from plugin.web.parts import node
from plugin.web.wording import sentence

routes = Blueprint("upload", __name__, url_prefix="/upload")

_CONVERTING = threading.Lock()  # or two copies of one file would both be new


@routes.get("")
def page() -> str:
    """Show the form for uploads."""
    return render_template("upload.html")


@routes.post("")
def take() -> Response:
    """Store the file in the request's body, and answer with a sentence for the uploader."""
    if cause := node().health.why_not_accepting:
        abort(503, sentence(cause))
    name = "^".join(map(str.strip, _field("Patient-Name").split(",", 1)))
    typed = TypedIdentity(_field("Patient-Id"), name, _field("Accession"))
    with closing(_received(request.stream)) as file:
        if not file.is_dropped and not file.path.exists():
            abort(400, "The file is empty.")
        if file.is_dropped or is_dicom(file.path):
            return _take_dicom(file, typed)
        return _take_scanners_file(file.path, typed)


def _field(name: str) -> str:
    """Return a field of the form, which the page's script sends as a header."""
    return unquote(request.headers.get(f"X-{name}", "")).strip()


def _take_dicom(file: IncomingFile, typed: TypedIdentity) -> Response:
    """Store a DICOM file as it is, unless it contradicts what was typed beside it."""
    instance = _header(file)
    if instance and (stated := typed.contradictions(instance)):
        abort(
            409,
            f"This DICOM file has {' and '.join(stated)}, unlike what you typed, and the node does not "
            "change DICOM files. To store it as it is, empty the fields.",
        )
    is_new = _store(file, instance)
    assert instance
    return _answer(_slide(instance.key), is_new)


def _take_scanners_file(path: Path, typed: TypedIdentity) -> Response:
    """Convert a scanner's file and store it under the typed identity, unless its case has it already."""
    if not typed.patient_id or not typed.accession:
        abort(
            400,
            "This is no DICOM file. For a scanner's file, fill in the patient ID and the accession number.",
        )
    sha256 = file_sha256(path)
    with _CONVERTING:
        of_accession = node().store.inventory.of_accession(typed.accession) if meant(typed.accession) else []
        placement = place(typed, sha256, of_accession)
        key = SlideKey(placement.study_uid, placement.series_uid)
        if (twin := node().store.inventory.slide(key)) and twin.has_pixels:
            return _answer(twin, False, placement.remarks)
        with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=node().folder.incoming) as scratch:
            _convert(path, placement, Path(scratch, "slide"))
            for level in sorted(Path(scratch, "slide").iterdir()):
                with level.open("rb") as stream, closing(_received(stream)) as converted:
                    _store(converted, _header(converted))
    return _answer(_slide(key), True, placement.remarks)


def _received(stream: IO[bytes]) -> IncomingFile:
    """Return a new incoming file that holds all of a stream."""
    file = node().transfers.new_file()
    try:
        while chunk := stream.read(CHUNK_BYTES):
            file.write(chunk)
    except BaseException:
        file.close()
        raise
    return file


def _header(file: IncomingFile) -> Instance | None:
    """Return the instance in a received file, or None for a file that the intake will refuse."""
    with suppress(DamagedFileError, NotASlideError, OSError):
        return Instance.read(file.path)
    return None


def _store(file: IncomingFile, instance: Instance | None) -> bool:
    """Take a file into the spool as an upload, and tell whether it was new. A refusal ends the request."""
    outcome = node().intake.take(file)
    if outcome.cause:
        abort(422, sentence(outcome.cause))
    assert instance
    node().store.inventory.mark_uploaded(instance.key, instance.sop_uid)
    return outcome.slide is not None


def _slide(key: SlideKey) -> SlideRow:
    """Return the slide that was just stored, or end the request if it has been deleted since."""
    return node().store.inventory.slide(key) or abort(409, "Someone has just deleted this slide.")


def _answer(slide: SlideRow, is_new: bool, remarks: Sequence[str] = ()) -> Response:
    """Note an upload in the audit trail, and return the sentence that says what became of it."""
    note("uploaded" if is_new else "uploaded a second copy of", slide)
    outcome = f"{'Stored' if is_new else 'The node has it already,'} as slide No. {slide.id}."
    headers = {"X-Has-Remark": "yes"} if remarks else {}
    return Response(" ".join([outcome, *remarks]), mimetype="text/plain", headers=headers)


def _convert(path: Path, placement: Placement, folder: Path) -> None:
    """Convert a scanner's file in a process of its own, since a damaged file can crash OpenSlide."""
    file_name = _field("File-Name")
    task = path, folder, file_name, placement.identity, placement.study_uid, placement.series_uid
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), set_up_process) as apart:
            apart.submit(convert_placed, *task).result()
    except BrokenProcessPool:
        abort(422, "The program that reads the file broke off. The file may be damaged.")
    except (GleasonError, OSError) as error:
        abort(422, sentence(error).replace(path.name, file_name))
