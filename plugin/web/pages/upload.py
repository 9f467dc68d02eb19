"""Slides are uploaded from the browser here, each file as a request of its own, and are taken back."""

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

from flask import Blueprint, Response, abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydicom.misc import is_dicom
from pydicom.tag import Tag
from werkzeug.exceptions import HTTPException

from dicom_io.read.instance import DamagedFileError, Instance, NotASlideError, SlideKey
from dicom_io.read.specimen import barcode_of
from dicom_io.write.rejection_note import header_for_note
from models.base.errors import GleasonError, NotAssessableError
from models.base.files import DRAFT_PREFIX, file_sha256
from models.base.reasons import ReasonCode
from models.case.identity.identifiers import meant
from models.case.identity.labelling import Labelling
from plugin.config.process import set_up_process
from plugin.deliver.routing import converted_upload
from plugin.peers.multipart import CHUNK_BYTES
from plugin.receive import uploads
from plugin.receive.transfers import IncomingFile
from plugin.receive.uploads import Placement, TypedIdentity
from plugin.store.audit import Named
from plugin.store.schema import SlideRow
from plugin.web.audit_trail import note, note_look
from plugin.web.pages.actions import files_held
from plugin.web.parts import node, slide_or_404
from plugin.web.reading.pictures import close_slides
from plugin.web.wording import counted, sentence

routes = Blueprint("upload", __name__, url_prefix="/upload")

_CONVERTING = threading.Lock()  # or two copies of one file would both be new
_LATEST_SHOWN = 30
_LONGEST_QUOTE = 200  # of a refused field, in the audit trail


@routes.get("")
def page() -> str:
    """Show the form for uploads, and the latest of them."""
    if latest := node().store.inventory.latest_uploads(_LATEST_SHOWN):
        note_look("saw the latest uploads")
    return render_template("upload.html", latest=latest)


@routes.post("")
def take() -> Response:
    """Store the file in the request's body, and answer with a sentence for the uploader.

    With `check` in the query the body is only the file's start, and nothing is stored: the answer is 204, or
    the refusal that the whole file would get.
    """
    name = "^".join(map(str.strip, _field("Patient-Name").split(",", 1)))
    typed = g.claimed = TypedIdentity(_field("Patient-Id"), name, _field("Accession"))
    try:
        return _take(typed)
    except GleasonError as error:
        _note_refusal(sentence(error))
        abort(400, sentence(error))
    except HTTPException as refusal:
        _note_refusal(refusal.description or refusal.name)
        raise


@routes.route("/take-back", methods=["GET", "POST"])
def take_back() -> ResponseReturnValue:
    """Ask whether to take the chosen uploads back and, on POST, remove them as if they had never come."""
    if request.method != "POST":
        for slide in (slides := _chosen_uploads()):
            note_look("saw", slide)
        return render_template(
            "take_back.html", slides=slides, keeps_images=not all(map(_converted_images, slides))
        )
    parts = node()
    rejecting = [
        name for name, destination in parts.settings.destinations.items() if destination.reject_outdated
    ]
    with files_held():
        for slide in (slides := _chosen_uploads()):
            headers = {image.sop_uid: header_for_note(image.path) for image in _converted_images(slide)}
            for name in parts.store.jobs.take_back(
                slide.id, headers, rejecting, parts.folder.notes.add_unfiled
            ):
                parts.folder.remove(name)
            note("took back the upload of", slide)
    close_slides()
    flash(f"Taken back: {counted(len(slides), 'slide')}.")
    return redirect(url_for(".page"))


def _chosen_uploads() -> list[SlideRow]:
    """Return the slides that the request names, or end it unless each of them is an upload."""
    if not (numbers := sorted({abs(number) for number in request.values.getlist("slide", type=int)})):
        abort(400, "No slide is chosen. Go back, and tick the uploads to take back.")
    slides = list(map(slide_or_404, numbers))
    if other := next((slide for slide in slides if not slide.is_uploaded), None):
        abort(409, f"Slide No. {other.id} is no upload, so it cannot be taken back. Exclude or delete it.")
    return [slide for slide in slides if slide.label_of not in numbers]  # a label goes with its slide


def _converted_images(slide: SlideRow) -> list[Instance]:
    """Return the images of a slide that the node made itself, and still has.

    Only these are rejected, since an uploaded DICOM file may be a copy of the PACS's own.
    """
    paths = (node().folder.root / row.path for row in slide.instances if row.path)
    return list(filter(None, map(converted_upload, paths)))


def _field(name: str) -> str:
    """Return a field of the form, which the page's script sends as a header."""
    return unquote(request.headers.get(f"X-{name}", "")).strip()


def _note_refusal(cause: str) -> None:
    """Note a refused file in the audit trail, under the patient and accession that were claimed for it."""
    patient_id, name, accession, file = (text[:_LONGEST_QUOTE] for text in (*g.claimed, _field("File-Name")))
    text = f"{file or 'a file'}{f' (accession {accession})' if accession else ''}: {cause}"
    if not node().health.guard.loss():
        note("was refused the upload of", Named(text, accession, patient_id, name))


def _take(typed: TypedIdentity) -> Response:
    """Receive the request's file, and store it as the kind of file that it is."""
    if cause := node().health.why_not_accepting:
        abort(503, sentence(cause))
    typed.require_valid()
    um_per_px = uploads.typed_scale_um(_field("Scale"))
    with closing(_received(request.stream)) as file:
        if not file.is_dropped and not file.path.exists():
            abort(400, "The file is empty.")
        if file.is_dropped or is_dicom(file.path):
            return _take_dicom(file, typed, um_per_px)
        return _take_scanners_file(file.path, typed, um_per_px)


def _take_dicom(file: IncomingFile, typed: TypedIdentity, um_per_px: float | None) -> Response:
    """Store a DICOM file as it is, unless it contradicts its barcode or what was typed beside it."""
    instance, is_check = _header(file), "check" in request.args
    # The start of a file may end within any value, and half of one would seem to contradict.
    if instance and (not is_check or max(instance.header.keys()) > Tag("ContainerIdentifier")):
        keywords = "PatientID", "PatientName", "AccessionNumber"
        g.claimed = TypedIdentity(
            *(text or instance.text(keyword) for text, keyword in zip(typed, keywords, strict=True))
        )
        if stated := [*typed.contradictions(instance), *["a scale of its own"] * bool(um_per_px)]:
            abort(
                409,
                f"This DICOM file has {' and '.join(stated)}, unlike what you typed, and the node does not "
                "change DICOM files. To store it as it is, leave the fields empty.",
            )
        labelling = _labelling(instance.text("ContainerIdentifier"))
        if not is_check and not labelling.is_known(instance.text("ContainerIdentifier")):
            labelling = _labelling(instance.text("BarcodeValue"))
        barcode = barcode_of(instance.header, labelling) or ""
        uploads.require_fitting_accession(instance.text("AccessionNumber"), barcode, labelling)
    if is_check:
        return Response(status=204)
    instance, is_new = _store(file, instance)
    return _answer(_slide(instance.key), is_new)


def _take_scanners_file(path: Path, typed: TypedIdentity, um_per_px: float | None) -> Response:
    """Convert a scanner's file and store it under the typed identity, unless its case has it already."""
    if not typed.patient_id or not typed.accession:
        abort(
            400,
            "This is no DICOM file. For a scanner's file, fill in the patient ID and the accession number.",
        )
    container, store = uploads.container_name(_field("File-Name")), node().store
    uploads.require_fitting_accession(typed.accession, container, _labelling(container))
    if "check" in request.args:
        return Response(status=204)
    sha256 = file_sha256(path)
    with _CONVERTING:
        of_accession = store.inventory.of_accession(typed.accession) if meant(typed.accession) else []
        placement = uploads.place(typed, sha256, of_accession, store.rejections.is_retired)
        key = SlideKey(placement.study_uid, placement.series_uid)
        if (twin := store.inventory.slide(key)) and twin.has_pixels:
            advice = ["It keeps its scale. To change that, take it back first."] * bool(um_per_px)
            return _answer(twin, False, [*placement.remarks, *advice])
        with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=node().folder.incoming) as scratch:
            _convert(path, Path(scratch, "slide"), um_per_px, placement)
            for level in sorted(Path(scratch, "slide").iterdir()):
                with level.open("rb") as stream, closing(_received(stream)) as converted:
                    _store(converted, _header(converted))
    return _answer(_slide(key), True, placement.remarks)


def _labelling(barcode: str) -> Labelling:
    """Return the site's barcode pattern with the LIS's lines on this barcode."""
    return node().store.orders.labelling(SlideRow(barcode=barcode, accession_number=""))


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


def _store(file: IncomingFile, instance: Instance | None) -> tuple[Instance, bool]:
    """Store a file, and return its instance and whether it was new. A refusal ends the request."""
    earlier = node().store.jobs.held_copy(instance) if instance else None
    outcome = node().intake.take(file)
    if outcome.cause:
        abort(422, sentence(outcome.cause))
    assert instance
    if not earlier:  # a copy of what a scanner has sent makes no upload of that
        node().store.inventory.mark_uploaded(instance.key, instance.sop_uid)
    return instance, outcome.slide is not None


def _slide(key: SlideKey) -> SlideRow:
    """Return the slide that was just stored, or end the request if it has been deleted since."""
    return node().store.inventory.slide(key) or abort(409, "Someone has just deleted this slide.")


def _answer(slide: SlideRow, is_new: bool, remarks: Sequence[str] = ()) -> Response:
    """Note an upload in the audit trail, and return the sentence that says what became of it."""
    note("uploaded" if is_new else "uploaded a second copy of", slide)
    outcome = f"{'Stored' if is_new else 'The node has it already,'} as slide No. {slide.id}."
    headers = {"X-Has-Remark": "yes"} if remarks else {}
    return Response(" ".join([outcome, *remarks]), mimetype="text/plain", headers=headers)


def _convert(path: Path, folder: Path, um_per_px: float | None, placement: Placement) -> None:
    """Convert a scanner's file in a process of its own, since a damaged file can crash OpenSlide."""
    of_study = uploads.study_attributes(placement.joins, node().folder)
    task = path, folder, _field("File-Name"), um_per_px, placement._replace(joins=()), of_study
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), set_up_process) as apart:
            apart.submit(uploads.convert_placed, *task).result()
    except BrokenProcessPool:
        abort(422, "The program that reads the file broke off. The file may be damaged.")
    except (GleasonError, OSError) as error:
        if isinstance(error, NotAssessableError) and error.code == ReasonCode.UNKNOWN_SCALE:
            abort(422, "The file does not give its pixel size. Upload it again, and fill in the scale.")
        abort(422, sentence(error).replace(path.name, _field("File-Name")))
