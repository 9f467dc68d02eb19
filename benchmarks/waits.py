"""This part times all else that a user waits for, through the commands and pages, on two sizes of input."""

import json
import math
import re
import secrets
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import tifffile

from benchmarks.measuring import Inputs, run, say, seconds
from benchmarks.slides import LARGE_40X, SMALL_40X, Layout, built_slide
from conformance.archive import Archive
from conformance.node_process import NodeProcess
from conformance.pacs import CASE_SUMMARY, Pacs, send_files
from conformance.visitor import Visitor
from dicom_io.read.formats import open_any_slide
from models.slide.levels import Box, grading_level

_Times = Iterator[tuple[str, float]]
_TABLE_ROWS = {SMALL_40X: 50, LARGE_40X: 2000}
_TISSUE_AT_UM = 2600, 1200  # in the first core of each slide
_TIMEOUT_S = 600


def measure(inputs: Inputs) -> None:
    """Print a line for each wait, with its time on the small and on the large input."""
    small, large = (dict(_waits(layout, inputs)) for layout in (SMALL_40X, LARGE_40X))
    say("Waiting for", f"{'small':>9}{'large':>9}")
    for title in small:
        say(f"  {title}", f"{small[title]:9.2f}{large[title]:9.2f}", "s")


def _waits(layout: Layout, inputs: Inputs) -> _Times:
    """Yield each wait's title and time for one slide."""
    slide = built_slide(layout, inputs.core, inputs.work)
    with tempfile.TemporaryDirectory(dir=inputs.work) as folder:
        scratch, files = Path(folder), sorted(slide.iterdir())
        yield from _at_the_node(files, scratch)
        yield "backup", _command_s("backup", "--data", scratch / "data", "--out", scratch / "backup")
        yield "inspect", _command_s("inspect", slide, "--out", scratch / "inspected")
        yield "convert", _command_s("convert", _as_tiff(slide, scratch), "--out", scratch / "converted")
        with Archive() as archive:
            archive.add(files)
            source = archive.instances[0].AccessionNumber, "--from", archive.address
            yield "pull", _command_s("pull", *source, "--out", scratch / "pulled")
        table = _predictions(_TABLE_ROWS[layout], scratch)
        yield "evaluate", _command_s("evaluate", table, "--out", scratch / "evaluation")


def _at_the_node(files: list[Path], scratch: Path) -> _Times:
    """Send a slide to a node that is ready and has the shortest quiet times, and then open its pages."""
    token, settings = secrets.token_hex(16), scratch / "node.toml"
    settings.write_text(f'api_token = "{token}"\nquiet_seconds = 1\ncase_quiet_seconds = 1\n')
    with Pacs() as pacs, NodeProcess(scratch / "data", "--config", settings, "--pacs", pacs.address) as node:
        visitor, deadline = node.visitor(), time.monotonic() + _TIMEOUT_S
        while "is ready" not in node.log and time.monotonic() < deadline:
            time.sleep(0.1)
        send_files(files, node.dicom_port)
        time_s = seconds(partial(pacs.reports, at_least=1, timeout_s=_TIMEOUT_S))
        (summary,) = pacs.reports(at_least=1, timeout_s=_TIMEOUT_S, title=CASE_SUMMARY)
        yield "the report at the PACS, from the last instance", time_s
        yield from _in_the_viewer(visitor)
        yield "the case page", _page_s(visitor, "/cases/1")
        yield "the PDF", _page_s(visitor, "/cases/1/report.pdf")
        yield "the export as CSV", _page_s(visitor, "/worklist.csv")
        yield "the export as a workbook", _page_s(visitor, "/worklist.xlsx")
        visitor.session.headers["Authorization"] = f"Bearer {token}"
        yield "a case from the API", _page_s(visitor, f"/api/v1/cases/{summary.AccessionNumber}")


def _in_the_viewer(visitor: Visitor) -> _Times:
    """Open a slide for the first time, and then fetch five tiles of its tissue at 40x."""
    began = time.perf_counter()
    view = json.loads(re.findall(r"data-view='(.+?)'", visitor.get("/slides/1").text)[0])
    depth = math.ceil(math.log2(max(view["size_px"]) / view["tile_px"]))
    visitor.get(f"{view['tiles']}{depth}/0/0.jpg").raise_for_status()
    yield "the viewer's page and first picture", time.perf_counter() - began
    column, row = (int(um / view["um_per_px"] / view["tile_px"]) for um in _TISSUE_AT_UM)
    tiles = (f"{view['tiles']}0/{column + 2 * step}/{row}.jpg" for step in range(5))
    yield "a tile at 40x", median(_page_s(visitor, tile) for tile in tiles)


def _page_s(visitor: Visitor, path: str) -> float:
    """Return the time of one request, which must succeed."""
    return seconds(lambda: visitor.get(path).raise_for_status())


def _command_s(*arguments: str | Path) -> float:
    """Return the time of one command, from a cold start."""
    return seconds(partial(run, sys.executable, "-m", "plugin", *arguments))


def _as_tiff(slide: Path, scratch: Path) -> Path:
    """Write a slide's graded level as a tiled TIFF, and return that file."""
    with open_any_slide([slide]) as opened:
        level = grading_level(opened.levels)
        pixels = level.read(Box(0, 0, level.width_px, level.height_px))
    path, per_cm = scratch / "slide.tiff", (1e4 / level.spacing.x_um,) * 2
    tifffile.imwrite(
        path, pixels, tile=(256, 256), compression="jpeg", resolution=per_cm, resolutionunit="CENTIMETER"
    )
    return path


def _predictions(rows: int, scratch: Path) -> Path:
    """Write a table of made-up predictions and diagnoses, and return that file."""
    rng, lines = np.random.default_rng(0), ["slide,patient,isup,cancer_probability,predicted_isup"]
    for row, isup in enumerate(rng.integers(1, 6, rows) * (rng.random(rows) < 0.4)):
        probability = rng.beta(*((5, 1) if isup else (1, 5)))
        predicted = np.clip(isup + rng.integers(-1, 2), 1, 5) * (probability > 0.5)
        lines.append(f"S{row},P{row // 10},{isup},{probability:.3f},{predicted}")
    (path := scratch / "predictions.csv").write_text("\n".join(lines))
    return path
