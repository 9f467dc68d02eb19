"""A slide's page: its pixels, heat maps, findings, files, and a pathologist's own grade."""

import threading
from functools import lru_cache
from pathlib import Path

from flask import Blueprint, Response, abort, flash, g, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from dicom_io.convert.deep_zoom import TILE_PX, DeepZoom, heat_map_extent_mm, heat_map_png
from dicom_io.read.instance import Instance, NotASlideError
from models.base.errors import GleasonError, NotAssessableError
from models.grading.gleason import ALL_SCORES
from models.networks.scores import HEAT_MAP_NAMES
from plugin.store.documents import OVERVIEW_FILE, RESULT_FILE
from plugin.store.schema import SETTLED, ResultRow, ReviewRow, SlideRow
from plugin.web.audit_trail import note, note_look
from plugin.web.parts import case_or_404, node, slide_or_404
from training.data.tables import millimetres

routes = Blueprint("slide", __name__, url_prefix="/slides/<int:number>")

_GRADES = {"benign": 0} | {str(score): score.isup for score in ALL_SCORES}
_DRAWING = threading.Semaphore(2)  # the listener shares this process


class _NoViewError(GleasonError):
    """The slide cannot be shown now."""


_UNREADABLE = NotAssessableError, NotASlideError, _NoViewError


@routes.get("")
def page(number: int) -> str:
    slide = slide_or_404(number)
    note_look("saw", slide)
    view, no_view = None, None
    try:
        view = _view(slide)
    except _UNREADABLE as error:
        no_view = str(error)
    return render_template(
        "slide.html",
        slide=slide,
        case=case_or_404(slide.case_id),
        view=view,
        no_view=no_view,
        files=_files(slide.current) if slide.current else {},
        grades=_GRADES,
    )


@routes.get("/<int:revision>/tiles/<int:depth>/<int:column>/<int:row>.jpg")
def tile(number: int, revision: int, depth: int, column: int, row: int) -> Response:
    if (slide := slide_or_404(number)).revision != revision:
        abort(404)
    note_look("saw", slide)
    try:
        with _DRAWING:
            return Response(_zoom(slide).tile(depth, column, row) or abort(404), mimetype="image/jpeg")
    except _UNREADABLE as error:
        abort(404, str(error))


@routes.get("/results/<int:result_id>/<name>.png")
def heat_map(number: int, result_id: int, name: str) -> Response:
    path = (
        _file(slide := slide_or_404(number), result_id, f"{name}.dcm")
        if name in HEAT_MAP_NAMES
        else abort(404)
    )
    note_look("saw", slide)
    return Response(heat_map_png(path), mimetype="image/png")


@routes.get("/results/<int:result_id>/<name>")
def download(number: int, result_id: int, name: str) -> Response:
    path = _file(slide := slide_or_404(number), result_id, name)
    note(f"downloaded {name} of", slide)
    return send_file(path, as_attachment=True, download_name=f"slide-{number}-{name}")


@routes.post("/grade")
def grade(number: int) -> ResponseReturnValue:
    slide, chosen, typed_mm = (
        slide_or_404(number),
        request.form["grade"],
        request.form.get("length_mm", "").strip(),
    )
    review = None
    if chosen:
        isup = _GRADES[chosen] if chosen in _GRADES else abort(400, "Choose a grade from the list.")
        try:
            length_mm = millimetres(typed_mm) if typed_mm else None
        except ValueError as error:
            abort(400, f"The cancer's length {error}, unlike {typed_mm!r}. Go back and correct it.")
        if length_mm and not isup:
            abort(400, "A benign slide has no length of cancer. Go back and correct the grade or the length.")
        review = ReviewRow(isup=isup, gleason_score=chosen if isup else None, cancer_length_mm=length_mm)
    node().store.changes.review(slide, g.user.name, review)
    note(f"gave the grade {chosen} to" if chosen else "withdrew the grade of", slide)
    flash("Your grade is saved." if chosen else "Your grade is withdrawn.")
    return redirect(url_for(".page", number=number))


def close_slides() -> None:
    _open.cache_clear()


def _view(slide: SlideRow) -> dict[str, object]:
    zoom, row = _zoom(slide), slide.current
    files = _files(row) if row else {}
    return {
        "tiles": url_for(
            ".tile", number=slide.id, revision=slide.revision, depth=0, column=0, row=0
        ).removesuffix("0/0/0.jpg"),
        "tile_px": TILE_PX,
        "size_px": zoom.size_px,
        "um_per_px": zoom.um_per_px,
        "heat_maps": {
            name: {
                "url": url_for(".heat_map", number=slide.id, result_id=row.id, name=name),
                "extent_mm": heat_map_extent_mm(files[f"{name}.dcm"]),
            }
            for name in HEAT_MAP_NAMES
            if row and f"{name}.dcm" in files
        },
        "midlines_mm": [core.midline_mm for core in row.result.cores] if row else [],
        "foci": [focus.model_dump() for focus in row.result.foci] if row else [],
    }


def _zoom(slide: SlideRow) -> DeepZoom:
    root, row = node().folder.root, slide.current
    if slide.state not in SETTLED:
        raise _NoViewError("the slide shows here once it is analysed")
    if not slide.has_pixels:
        raise _NoViewError("its pixels were deleted after keep_days; open the slide in the PACS")
    paths = tuple(root / one.path for one in slide.instances if one.path)
    return _open(paths, root / row.folder / OVERVIEW_FILE if row else None)


@lru_cache(maxsize=4)
def _open(paths: tuple[Path, ...], overview: Path | None) -> DeepZoom:
    return DeepZoom([Instance.read(path) for path in paths], overview)


def _files(row: ResultRow) -> dict[str, Path]:
    paths = (node().folder.root / row.folder / name for name in (RESULT_FILE, *row.result.files))
    return {path.name: path for path in paths if path.exists()}


def _file(slide: SlideRow, result_id: int, name: str) -> Path:
    row = slide.current
    path = _files(row).get(name) if row and row.id == result_id else None
    return path or abort(
        404, "This file is deleted, or the slide has a newer result. Load the slide's page again."
    )
