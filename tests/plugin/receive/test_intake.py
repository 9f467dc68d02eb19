"""Copies of one instance, whole and cut short."""

import pytest
from pydicom import dcmread, uid

from plugin.store.schema import State
from tests.plugin.folders import started
from tests.support import identity_with, small_slide


@pytest.fixture(scope="module", params=["compressed", "native"])
def whole(request, tmp_path_factory):
    identity = identity_with(PatientName="Secret^Name")
    (path,) = small_slide(tmp_path_factory.mktemp("slide"), identity, downsamples=[4])
    if request.param == "native":
        dataset = dcmread(path)
        dataset.decompress(generate_instance_uid=False)
        assert dataset.file_meta.TransferSyntaxUID == uid.ExplicitVRLittleEndian
        dataset.save_as(path)
    return path


def cuts(path):
    """All through the header, within the series' UID, within the pixels, and near their end."""
    content = path.read_bytes()
    series = content.index(dcmread(path).SeriesInstanceUID.encode())
    ends = *range(200, 3000, 97), series + 20, len(content) // 2, len(content) - 10
    return [content[:end] for end in sorted(ends)]


def test_no_cut_copy_replaces_the_whole_one_or_makes_a_slide(whole, tmp_path, caplog):
    with started(tmp_path) as node:
        number = node.take(whole.read_bytes()).slide
        for cut in cuts(whole):
            assert node.take(cut).status in (0xC000, 0xA900), len(cut)
        assert node.held(whole) == whole.read_bytes()
        assert (node.store.jobs.slide(number).revision, sum(node.store.jobs.counts().values())) == (1, 1)
    assert len(list(tmp_path.glob("spool/*"))) == 1
    assert "cut short" in caplog.text
    assert "Secret" not in caplog.text


def test_the_whole_copy_replaces_every_cut_one_and_a_longer_cut_a_shorter(whole, tmp_path):
    *_, shorter, longer = cuts(whole)
    with started(tmp_path) as node:
        for cut in (*cuts(whole), shorter):
            node.take(cut)
        assert node.held(whole) == longer
        assert node.take(whole.read_bytes()).status == 0
        assert node.held(whole) == whole.read_bytes()
        assert sum(node.store.jobs.counts().values()) == 1


def test_a_cut_copy_does_not_reopen_a_slide_whose_pixels_retention_took(whole, tmp_path):
    with started(tmp_path, keep_s=0) as node:
        slide = node.store.jobs.slide(node.take(whole.read_bytes()).slide)
        node.store.jobs.move(slide, State.SKIPPED)
        node.keeper.step()
        assert node.take(cuts(whole)[-1]).status == 0xC000
        assert node.store.jobs.slide(slide.id).state == State.SKIPPED
    assert not list(tmp_path.glob("spool/*"))
