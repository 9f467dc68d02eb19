"""What tests in several folders share."""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import highdicom as hd
import numpy as np
import psutil
import pytest
import tifffile
from pydicom.sr.codedict import codes
from pydicom.uid import generate_uid

from conformance.identity import made_up_accession, made_up_identity
from conformance.pacs import send_files
from conformance.phantom import as_pyramid, draw_tissue, on_background
from dicom_io.convert.slide_writer import write_slide
from dicom_io.read.instance import Instance
from dicom_io.read.scanner_file import open_scanner_file
from dicom_io.tables.cells import from_cell
from models.bundle import STARTER_BUNDLE, Bundle
from models.slide.levels import Box
from plugin.pipeline.assessing import assess_and_write
from plugin.pipeline.assessment import Assessment, SiteChoices

ROOT = Path(__file__).parents[1]
PROGRAMS = Path(sys.executable).parent
# The command, with fewer composite cores and reference patches. Its trees have too few cores to split.
_BRIEF_SCRIPT = """
import os
os.environ["OMP_NUM_THREADS"] = "1"  # beside other tests, XGBoost's threads spin while they wait
from models.networks.recipe import RECIPES
from plugin.cli.app import main
fewer = {"composite_cores": 240, "altered_cores": 0, "other_lab_samples": 0, "reference_windows": 96}
for name, recipe in RECIPES.items():
    RECIPES[name] = recipe.model_copy(update=fewer)
main()
"""
BRIEF = sys.executable, "-c", _BRIEF_SCRIPT


def require(is_there, what):
    """Skip for a user who lacks it. CI must lack nothing."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def shared(name):
    path = ROOT.parent / "shared" / name
    require(path.exists(), f"../shared/{name}, which is not part of the project")
    return path


def gleason_node(*arguments, **options):
    command = [PROGRAMS / "gleason-node", *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


def results_in(folder):
    return {path.parent: json.loads(path.read_text("utf-8")) for path in sorted(folder.glob("*/result.json"))}


def wait_until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def send(node, paths):
    assert [response.Status for response in send_files(paths, node.dicom_port)] == [0] * len(paths)


def row_of(visitor, container):
    """A slide's line in the worklist's export, as one text."""
    return next((" ".join(row.values()) for row in visitor.worklist() if row["slide"] == container), "")


def worker_processes(parent):
    children = psutil.Process(parent.pid).children()
    return [
        child
        for child in children
        if child.status() != "zombie" and "spawn_main" in " ".join(child.cmdline())
    ]


def small_drawing(pattern=4, seed=0):
    """An L of drawn tissue that no turn or mirror maps onto itself."""
    outline = np.zeros((700, 1100), bool)
    outline[100:330, 150:900] = outline[100:560, 150:380] = True
    return on_background(draw_tissue(pattern, 1100, 700, np.random.default_rng(seed)), outline)


def long_drawing():
    """Enough tissue for a test to act while it is analysed."""
    return np.tile(small_drawing(), (5, 4, 1))


def identity_with(container="SLIDE", **attributes):
    identity = made_up_identity(container)
    identity.AccessionNumber = made_up_accession(
        attributes.get("StudyInstanceUID") or identity.StudyInstanceUID
    )
    for keyword, value in attributes.items():
        setattr(identity, keyword, value)
    return identity


def small_slide(folder, identity=None, pixels=None, downsamples=(1, 4), **options):
    levels = as_pyramid(small_drawing() if pixels is None else pixels, downsamples=downsamples)
    return write_slide(levels, identity or identity_with(), folder, **options)


def cut_from(part, block, slide, **attributes):
    """An identity whose specimen says where it comes from."""
    tissue, method = codes.SCT.TissueSpecimen, codes.SCT.Dissection
    steps = [
        hd.SpecimenPreparationStep(piece, hd.SpecimenSampling(method, parent, tissue))
        for parent, piece in ((part, block), (block, slide))
    ]
    identity = identity_with(slide, **attributes)
    identity.SpecimenDescriptionSequence = [hd.SpecimenDescription(slide, generate_uid(), None, steps)]
    return identity


def assess(paths, folder, choices=None):
    """In this process, which loads the model only once."""
    instances = [Instance.read(path) for path in paths]
    return assess_and_write(
        Assessment(instances, Bundle.open(STARTER_BUNDLE), folder, choices or SiteChoices())
    )


@contextmanager
def browser(**options):
    """A page in the system's Chromium. An error in a script fails the test."""
    from playwright.sync_api import sync_playwright

    require(shutil.which("chromium"), "Chromium")
    flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-background-networking"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page(
            **options
        )
        errors = []
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda message: print(message.type, message.text))  # noqa: T201
        yield page
        assert errors == []


def write_tiff(path, pixels, um_per_px=0.9, downsamples=(1, 4)):
    """A tiled pyramid, as scanners and PANDA have them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tifffile.TiffWriter(path) as file:
        for n in downsamples:
            options = {"resolution": (1e4 / um_per_px / n,) * 2, "resolutionunit": "CENTIMETER"}
            file.write(
                pixels[::n, ::n], tile=(256, 256), compression="zlib", subfiletype=int(n > 1), **options
            )
    return path


def whole_core(is_mask=False):
    return next(path for path in shared("prostate/whole").glob("*.tiff") if ("mask" in path.name) == is_mask)


def benign_tissue():
    """A benign core of middling size from the training data, for tests that need that status."""
    with shared("prostate/panda/train.csv").open() as file:
        names = [row["image_id"] for row in csv.DictReader(file) if row["isup_grade"] == "0"]
    paths = (next(shared("prostate/panda/train_images").glob(f"{name}.*")) for name in names)
    by_size = sorted(paths, key=lambda path: (path.stat().st_size, path))
    with open_scanner_file(by_size[len(by_size) // 2]) as (level, *_):
        return level.read(Box(0, 0, level.width_px, level.height_px))


def without_network():
    """The start of a command that runs in a network namespace of its own."""
    prefix = ["unshare", "-n" if os.getuid() == 0 else "-rn"]
    works = shutil.which("unshare") and subprocess.run([*prefix, "true"], capture_output=True).returncode == 0
    require(works, "network namespaces (unshare)")
    return prefix


def analysed(node, paths):
    """Sends a slide, and gives its line in the worklist once the PACS has its results."""
    send(node, paths)
    container = Instance.read(paths[0]).text("ContainerIdentifier")

    def delivered():
        rows = (row for row in node.admin.worklist() if from_cell(row["slide"]) == container)
        return next((row for row in rows if row["state"] == "delivered"), None)

    return wait_until(delivered, 200)
