"""These routes serve a slide's pixels, heat maps and files."""

import threading
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from flask import Response, abort, request, send_file, url_for

from dicom_io.read.instance import Instance, NotASlideError
from dicom_io.write.pictures.close_ups import close_up_name
from dicom_io.write.pictures.overview import load_overview
from models.base.errors import GleasonError, NotAssessableError
from models.grading.findings import Focus
from models.networks.scores import HEAT_MAP_NAMES
from plugin.store.case.grades import slide_state
from plugin.store.documents import OVERVIEW_FILE, RESULT_FILE
from plugin.store.schema import SETTLED, ResultRow, SlideRow
from plugin.web.audit_trail import note, note_look
from plugin.web.parts import case_or_404, node, slide_or_404
from plugin.web.reading.blind import hides_slide

if TYPE_CHECKING:
    from dicom_io.convert.deep_zoom import DeepZoom

_DRAWING = threading.Semaphore(2)  # the listener shares this process


class NoPictureError(GleasonError):
    """The slide cannot be shown now."""


UNSHOWABLE = NotAssessableError, NotASlideError, NoPictureError, OSError


def tile(number: int, revision: int, depth: int, column: int, row: int) -> Response:
    """Answer with one JPEG tile for the viewer, or 404 if the slide has changed since `revision`."""
    if (slide := slide_or_404(number)).revision != revision:
        abort(404)
    note_look("saw", slide)
    try:
        with _DRAWING:
            picture = _open(*_sources(slide)).tile(depth, column, row)
    except UNSHOWABLE as error:
        abort(404, str(error))
    return Response(picture or abort(404), mimetype="image/jpeg")


def thumbnail(number: int) -> Response:
    """Answer with a small JPEG of the whole slide."""
    note_look("saw", case_or_404((slide := slide_or_404(number)).case_id))
    try:
        with _DRAWING:
            return Response(_thumbnail(*_sources(slide)), mimetype="image/jpeg")
    except UNSHOWABLE as error:
        abort(404, str(error))


def heat_map(number: int, result_id: int, name: str) -> Response:
    """Answer with a heat map of the slide's current result, as a PNG to lay over it."""
    slide = slide_or_404(number)
    path = _file(slide, result_id, f"{name}.dcm") if name in HEAT_MAP_NAMES else abort(404)
    note_look("saw", slide)
    return Response(viewer().heat_map_png(path), mimetype="image/png")


def close_up(number: int, result_id: int, rank: int) -> Response:
    """Answer with the picture of one of the top foci of the slide's current result."""
    row = (slide := slide_or_404(number)).current
    foci = row.result.foci if row and row.id == result_id else ()
    paths = (_close_up_file(slide, focus) for focus in foci if focus.rank == rank)
    path = next(paths, None) or abort(404, "This focus has no picture.")
    note_look("saw", case_or_404(slide.case_id))
    return send_file(path)


def close_up_url(slide: SlideRow, focus: Focus) -> str | None:
    """Return the address of a focus's picture, or None if it has none."""
    if not slide.current or not _close_up_file(slide, focus):
        return None
    return url_for("slide.close_up", number=slide.id, result_id=slide.current.id, rank=focus.rank)


def _close_up_file(slide: SlideRow, focus: Focus) -> Path | None:
    """Return the file with a focus's picture. Lesser foci and those of earlier releases have none."""
    path = slide.current and node().folder.root / slide.current.folder / close_up_name(focus)
    return path if path and path.exists() else None


def download(number: int, result_id: int, name: str) -> Response:
    """Answer with a file of the slide's current result, as an attachment."""
    path = _file(slide := slide_or_404(number), result_id, name)
    note(f"downloaded {name} of", slide)
    return send_file(path, as_attachment=True, download_name=f"slide-{number}-{name}")


def close_slides() -> None:
    """Forget the opened slides and thumbnails, so that nothing of a deleted slide stays in memory."""
    _open.cache_clear()
    _thumbnail.cache_clear()


def view_of(slide: SlideRow) -> dict[str, object]:
    """Return what the viewer's script needs of a slide: its tiles, scale, heat maps, outlines and foci."""
    zoom, row = _open(*_sources(slide)), None if hides_slide(slide) else slide.current
    files = files_of(row) if row else {}
    first_tile = url_for("slide.tile", number=slide.id, revision=slide.revision, depth=0, column=0, row=0)
    return {
        "tiles": first_tile.removesuffix("0/0/0.jpg"),
        "tile_px": viewer().TILE_PX,
        "size_px": zoom.size_px,
        "um_per_px": zoom.um_per_px,
        "has_scale": zoom.has_scale,
        "heat_maps": {
            name: {
                "url": url_for("slide.heat_map", number=slide.id, result_id=row.id, name=name),
                "extent_mm": viewer().heat_map_extent_mm(files[f"{name}.dcm"]),
            }
            for name in HEAT_MAP_NAMES
            if row and f"{name}.dcm" in files
        },
        "sections": _sections(slide, row) if row else [],
        "foci": [focus.model_dump() for focus in row.result.foci] if row else [],
        "first_focus": request.args.get("focus", type=int),
    }


def files_of(row: ResultRow) -> dict[str, Path]:
    """Return the files of a result that still exist, by their names."""
    paths = (node().folder.root / row.folder / name for name in (RESULT_FILE, *row.result.files))
    return {path.name: path for path in paths if path.exists()}


def _sections(slide: SlideRow, row: ResultRow) -> list[dict[str, object]]:
    """Return the label, outline and midline of each section of a slide's cores, for the viewer."""
    result, counted = row.result, slide_state(slide).cores
    has_levels = (result.levels or 1) > 1 and not result.serial_sections
    sections: list[dict[str, object]] = []
    for number, core in enumerate(result.cores, 1):
        title, remark = result.title_of(number), " (excluded)" * (number not in counted)
        for section in core.sections:
            label = f"{title}, level {section.level}" if has_levels else title
            sections.append(
                {"label": label + remark, "outline_mm": section.outline_mm, "midline_mm": section.midline_mm}
            )
        if not core.sections:  # the first release stored no outlines
            sections.append({"label": title + remark, "outline_mm": (), "midline_mm": core.midline_mm})
    return sections


def viewer() -> ModuleType:
    """Import and return the module that draws tiles.

    It waits until someone comes, since OpenCV and the decoders would weigh on a node that only listens.
    """
    from dicom_io.convert import deep_zoom  # noqa: PLC0415

    return deep_zoom


def _sources(slide: SlideRow) -> tuple[tuple[Path, ...], Path | None, tuple[str, str]]:
    """Return a slide's files, its stored overview, and its patient ID and container.

    Raises NoPictureError while the slide is under way, or once its pixels are deleted.
    """
    root, row = node().folder.root, slide.current
    if slide.state not in SETTLED:
        raise NoPictureError("the slide shows here once it is analysed")
    if not slide.has_pixels:
        raise NoPictureError("its pixels were deleted after keep_days; open the slide in the PACS")
    paths = tuple(root / instance.path for instance in slide.instances if instance.path)
    return paths, root / row.folder / OVERVIEW_FILE if row else None, (slide.patient_id, slide.container_id)


@lru_cache(maxsize=4)
def _open(paths: tuple[Path, ...], overview: Path | None, identity: tuple[str, str]) -> "DeepZoom":
    """Open a slide's files for viewing.

    Of a series that mixes patients or slides, it shows only the images of those whom the page names.
    """
    instances = [Instance.read(path) for path in paths]
    named = [
        image
        for image in instances
        if (image.text("PatientID"), image.text("ContainerIdentifier")) == identity
    ]
    zoom: DeepZoom = viewer().DeepZoom(instances, overview, named)
    return zoom


@lru_cache(maxsize=256)
def _thumbnail(paths: tuple[Path, ...], overview: Path | None, identity: tuple[str, str]) -> bytes:
    """Return a slide's thumbnail as JPEG: from its stored overview if it has one, or else from its pixels."""
    if overview and overview.exists():
        return bytes(viewer().thumbnail_jpeg(load_overview(overview).pixels))
    return bytes(viewer().thumbnail_jpeg(_open(paths, overview, identity).whole()))


def _file(slide: SlideRow, result_id: int, name: str) -> Path:
    """Return the path of a file of the slide's current result, or answer 404."""
    row = slide.current
    path = files_of(row).get(name) if row and row.id == result_id else None
    return path or abort(
        404, "This file is deleted, or the slide has a newer result. Load the slide's page again."
    )
