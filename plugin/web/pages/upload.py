"""Slides from the browser. Each file is a request of its own, streamed to disk."""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import unquote

from flask import Blueprint, abort, render_template, request
from pydicom.misc import is_dicom

from models.base.errors import GleasonError
from models.base.files import DRAFT_PREFIX
from plugin.config.process import set_up_process
from plugin.peers.multipart import CHUNK_BYTES
from plugin.receive.transfers import IncomingFile
from plugin.web.audit_trail import note_look
from plugin.web.parts import node, slide_or_404

routes = Blueprint("upload", __name__, url_prefix="/upload")


@routes.get("")
def page() -> str:
    return render_template("upload.html")


@routes.post("")
def take() -> str:
    if cause := node().health.why_not_accepting:
        abort(503, cause)
    with closing(_received(request.stream)) as file:
        if file.is_dropped or (file.path.exists() and is_dicom(file.path)):
            return _stored(file)
        if not file.path.exists():
            abort(400, "The file is empty.")
        with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=node().folder.incoming) as scratch:
            _convert(file.path, Path(scratch, "slide"))
            for level in sorted(Path(scratch, "slide").iterdir()):
                with level.open("rb") as stream, closing(_received(stream)) as converted:
                    answer = _stored(converted)
            return answer


def _received(stream: IO[bytes]) -> IncomingFile:
    file = node().transfers.new_file()
    try:
        while chunk := stream.read(CHUNK_BYTES):
            file.write(chunk)
    except BaseException:
        file.close()
        raise
    return file


def _stored(file: IncomingFile) -> str:
    outcome = node().intake.take(file)
    if outcome.cause:
        abort(422, outcome.cause)
    if not outcome.slide:
        return "The node has it already."
    note_look("uploaded", slide_or_404(outcome.slide))
    return f"Stored as slide No. {outcome.slide}."


def _convert(path: Path, folder: Path) -> None:
    """In a process of its own, since a damaged file can crash OpenSlide."""
    from dicom_io.convert.to_dicom import Identity, convert  # large, and seldom needed

    patient_id, name, accession, file_name = (
        unquote(request.headers.get(f"X-{field}", "")).strip()
        for field in ("Patient-Id", "Patient-Name", "Accession", "File-Name")
    )
    if not patient_id or not accession:
        abort(
            400,
            "This is no DICOM file. For a scanner's file, fill in the patient ID and the accession number.",
        )
    try:
        identity = Identity(
            patient_id,
            "^".join(map(str.strip, name.split(",", 1))),
            accession,
            PurePosixPath(file_name).stem[:64],
        )
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), set_up_process) as apart:
            apart.submit(convert, path, identity, folder).result()
    except (GleasonError, BrokenProcessPool, OSError) as error:
        abort(422, str(error).replace(path.name, file_name))
