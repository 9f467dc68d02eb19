"""Whatever befalls the instances or frames of a slide with cancer, it is never benign."""

import random

import numpy as np
import pytest
import tifffile
from pydicom import dcmread, uid
from pydicom.encaps import itemize_fragment

from conformance.phantom import as_pyramid
from dicom_io.convert.slide_writer import write_slide
from tests.slide_forms import (
    analyse_in_process,
    benign_field,
    cancer_field,
    case_statuses,
    edit,
    frames_of,
    in_parts,
    placed,
    scanned,
)
from tests.support import identity_with

WHITE = np.full((1024, 1024, 3), 255, np.uint8)


def side_by_side():
    """Each field is one frame of the coarse level, so that the loss of the cancer's leaves a benign slide."""
    return np.hstack([benign_field(), WHITE, cancer_field()])


def one_pyramid(folder):
    return scanned(side_by_side(), folder, identity_with())


def sparse_pyramid(folder):
    fine, coarse = one_pyramid(folder)
    return [placed(fine, side_by_side(), "TILED_SPARSE"), coarse]


def concatenation(folder):
    fine, coarse = one_pyramid(folder)
    return [*in_parts(fine)[::-1], coarse]


def two_regions(folder):
    identity = identity_with()
    return scanned(benign_field(), folder / "1", identity) + scanned(
        cancer_field(), folder / "2", identity, 3000
    )


def rescan(folder):
    identity = identity_with()
    first = scanned(np.hstack([benign_field(), WHITE, WHITE]), folder / "1", identity)
    return first + scanned(side_by_side(), folder / "2", identity, AcquisitionDateTime="20260101130000")


def drop_instance(path, rng):
    path.unlink()


def double_instance(path, rng):
    (twin := path.with_name("0-again.dcm")).write_bytes(path.read_bytes())
    edit(twin, **rng.choice([{}, {"SOPInstanceUID": uid.generate_uid()}]))


def truncate_instance(path, rng):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size ** rng.uniform(0.5, 1))])


def on_frames(change):
    """The header's number of frames, and their positions, follow the change or stay as they were."""

    def damage(path, rng):
        dataset = dcmread(path)
        frames, groups = frames_of(dataset), dataset.get("PerFrameFunctionalGroupsSequence")
        start = rng.randrange(len(frames))
        changed = change(list(enumerate(frames)), slice(start, rng.choice([start + 1, None])), rng)
        dataset.PixelData = b"".join(map(itemize_fragment, [b"", *(frame for _, frame in changed)]))
        if rng.random() < 0.7:
            dataset.NumberOfFrames = len(changed)
            if groups:
                dataset.PerFrameFunctionalGroupsSequence = [groups[number] for number, _ in changed]
        dataset.save_as(path)

    damage.__name__ = change.__name__
    return damage


@on_frames
def drop_frames(frames, some, rng):
    return [frame for frame in frames if frame not in frames[some]]


@on_frames
def double_frames(frames, some, rng):
    return frames[: some.start] + frames[some] + frames[some.start :]


@on_frames
def truncate_frames(frames, some, rng):
    kept = rng.choice([0, 0.25])
    frames[some] = [(number, frame[: 2 * int(len(frame) * kept)]) for number, frame in frames[some]]
    return frames


@on_frames
def reorder_frames(frames, some, rng):
    return rng.sample(frames, len(frames))


FORMS = one_pyramid, sparse_pyramid, concatenation, two_regions, rescan
DAMAGES = (
    drop_instance,
    double_instance,
    truncate_instance,
    drop_frames,
    double_frames,
    truncate_frames,
    reorder_frames,
)


def statuses(folder, out):
    return {result.status for result in analyse_in_process(folder, out).results.values()}


def test_the_slide_is_cancer_and_without_its_cancer_would_be_benign(tmp_path):
    paths = rescan(tmp_path / "in")
    assert statuses(paths[:2], tmp_path / "first") == {"benign"}
    assert statuses(paths[2:], tmp_path / "second") == {"cancer"}


@pytest.mark.long
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_slide_with_cancer_is_never_benign(tmp_path, form, damage):
    """The last two instances are those that show the cancer."""
    for target in (-2, -1):
        folder = tmp_path / str(target)
        rng = random.Random(f"{form.__name__} {damage.__name__} {target}")
        paths = form(folder / "in")
        damage(paths[target], rng)
        order = sorted(folder.rglob("*.dcm"))
        batch = analyse_in_process(rng.sample(order, len(order)), folder / "out")
        found = {result.status for result in batch.results.values()}
        # A file too short to name its slide is reported by itself, and holds up the case.
        assert "benign" not in found or any(not result.study_uid for result in batch.results.values())
        assert "benign" not in case_statuses(folder / "out")


@pytest.mark.parametrize("syntax", [uid.JPEGBaseline8Bit, uid.ExplicitVRLittleEndian, "TIFF"])
def test_cancer_that_the_coarse_level_lacks_is_found(tmp_path, syntax):
    levels = [as_pyramid(side_by_side())[0], as_pyramid(np.hstack([benign_field(), WHITE, WHITE]))[1]]
    if syntax == "TIFF":
        (tmp_path / "in").mkdir()
        with tifffile.TiffWriter(tmp_path / "in/a.tif") as file:
            for number, level in enumerate(levels):
                options = {"resolution": (1e4 / level.spacing.x_um,) * 2, "resolutionunit": "CENTIMETER"}
                file.write(level.pixels, tile=(256, 256), compression="jpeg", subfiletype=number, **options)
    else:
        write_slide(levels, identity_with(), tmp_path / "in", syntax)
    assert statuses(tmp_path / "in", tmp_path / "out") == {"cancer"}
