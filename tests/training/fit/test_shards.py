import numpy as np
import pytest

from conformance.phantom import draw_tissue
from models.slide.levels import Box
from models.slide.morphology import cut_pixels
from training.fit.networks.sampler import fed
from training.fit.networks.shards import read_patch, read_summary, write_shard


def test_each_patch_comes_back_with_its_own_pixels_and_labels(tmp_path):
    rng = np.random.default_rng(0)
    pixels, labels = draw_tissue(3, 75 * 16, 70 * 16, rng), rng.integers(0, 6, (70, 75))
    corners = [(0, 0), (55, 50), *rng.integers(0, 50, (20, 2)).tolist()]
    boxes = [Box(left, top, 20, 20) for left, top in corners]
    path = tmp_path / "50% of a?b#.sqlite"
    write_shard(
        path, "said", {1: boxes[:5], 4: boxes[5:]}, labels, lambda box: cut_pixels(pixels, box.scaled(16))
    )
    assert read_summary(path) == "said"
    for number, box in enumerate(boxes):
        patch, of_patch = read_patch(path, *((1, number) if number < 5 else (4, number - 5)))
        assert (
            np.abs(patch.astype(int) - pixels[box.scaled(16).slices]).mean() < 5
        )  # a shift of 1 px gives 10
        np.testing.assert_array_equal(of_patch, labels[box.slices])


def test_overlap_is_kept_once(tmp_path):
    pixels, labels = draw_tissue(4, 1024, 1024, np.random.default_rng(0)), np.ones((64, 64))
    for name, step in (("apart", 16), ("overlapping", 4)):
        boxes = [Box(left, top, 16, 16) for left in range(0, 49, step) for top in range(0, 49, step)]
        write_shard(tmp_path / name, "", {1: boxes}, labels, lambda box: pixels[box.scaled(16).slices])
    sizes = [(tmp_path / name).stat().st_size for name in ("apart", "overlapping")]
    assert sizes[1] == pytest.approx(sizes[0], rel=0.05)


def test_the_number_of_feeding_threads_changes_no_batch(monkeypatch):
    def batches(cores):
        monkeypatch.setattr("training.fit.networks.sampler.processor_cores", lambda: cores)
        return list(fed(lambda job, rng: (job, rng.random()), range(50), np.random.default_rng(1)))

    assert batches(1) == batches(8)
    assert len({number for _, number in batches(8)}) == 50
