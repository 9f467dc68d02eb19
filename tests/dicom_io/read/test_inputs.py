"""What lies beside a case's slides: archives, media directories, labels, copies and clutter."""

import io
import shutil
import tarfile
import zipfile

import pytest
from PIL import Image
from pydicom import uid

from dicom_io.convert.found_slides import find_slides
from dicom_io.read.sorting import archives
from tests.slide_forms import analyse_in_process, benign_field, case_statuses, edit, plain
from tests.support import identity_with, shared, small_drawing, small_slide, write_tiff

NOISE = bytes(range(256)) * 40
PIXELS = small_drawing()[100:400, 150:450]


def sort(folder, um_per_px=None):
    """The slides' names, and by its name the reason of each file that may be one."""
    out = folder.parent / "out"
    with find_slides([folder], out, um_per_px) as inputs:
        names = sorted(instances[0].text("ContainerIdentifier") for instances in inputs.slides.values())
        doubts = {inputs.as_named(path).name: str(error) for path, error in inputs.damaged.items()}
    assert not list(out.iterdir())
    return names, doubts


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def saved(kind):
    Image.fromarray(PIXELS).save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


def tarred():
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("slide.dcm"))
    return buffer.getvalue()


@pytest.fixture
def folder(tmp_path):
    small_slide(tmp_path / "in", identity_with("first"), PIXELS)
    return tmp_path / "in"


@pytest.fixture
def second(tmp_path):
    return [path.read_bytes() for path in small_slide(tmp_path / "other", identity_with("second"), PIXELS)]


MAY_BE_SLIDES = {
    "a.czi": b"ZISRAWFILE" + NOISE,
    "a.isyntax": b"<DataObject ObjectType='DPUfsImport'>" * 500,
    "a.vsi": b"II*\0" + NOISE,
    "a.svs": b"version https://git-lfs.github.com/spec/v1\n",
    "a.mrxs": saved("JPEG"),
    "a.7z": b"7z\xbc\xaf\x27\x1c" + NOISE,
    "a.tar.gz": tarred(),
    "a.zip": zipped({"a.dcm": NOISE})[:100],
    "a.png": saved("PNG"),
    "a.dcm.part": NOISE,
    "IM0001": b"",
    "a.unheard-of": NOISE,
}
CLUTTER = {
    "notes.TXT": "Größe".encode("utf-16"),
    "README": b"Slides of one case\r\n",
    "table.csv": b"",
    "table.xlsx": zipped({"xl/media/image1.png": saved("PNG")}),
    "request.pdf": b"%PDF-1.7" + NOISE,
    "Thumbs.db": NOISE,
    ".DS_Store": NOISE,
    "._level-0.dcm": NOISE,
    "a.ndpi.ndpa": b"<annotations/>",
    "papers.zip": zipped({"request.pdf": NOISE, "__MACOSX/._request.pdf": NOISE}),
}


@pytest.mark.parametrize("name", MAY_BE_SLIDES)
def test_what_may_be_a_slide_is_not_passed_over(folder, name):
    (folder / name).write_bytes(MAY_BE_SLIDES[name])
    slides, doubts = sort(folder)
    assert (slides, [*doubts]) == (["first"], [name])


def test_clutter_and_a_scanners_side_pictures_are_passed_over(folder):
    write_tiff(folder / "scan.tif", PIXELS)
    for name, content in (CLUTTER | {"scan_label.png": saved("PNG"), "scan.jpg": saved("JPEG")}).items():
        (folder / name).write_bytes(content)
    assert sort(folder) == sort(folder, 0.9) == (["first", "scan"], {})


def test_a_given_scale_is_that_of_every_file(tmp_path):
    write_tiff(tmp_path / "in/scan.tif", PIXELS)
    (tmp_path / "in/photo.v2.png").write_bytes(saved("PNG"))
    with find_slides([tmp_path / "in"], tmp_path / "out", 0.5) as inputs:
        scales = {
            image.text("ContainerIdentifier"): image.spacing.x_um for (image,) in inputs.slides.values()
        }
    assert scales == pytest.approx({"photo.v2": 0.5, "scan": 0.5})


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA])
def test_slides_in_folders_and_archives_within_an_archive(folder, second, tmp_path, compression):
    inner = zipped({"scans\\third.tif": write_tiff(tmp_path / "third.tif", PIXELS).read_bytes()})
    members = {"case/ü/IM1": second[0], "case/ü/IM2": second[1], "case/": b"", "case/more.ZIP": inner}
    (folder / "download").write_bytes(zipped(members, compression))
    assert sort(folder) == (["first", "second", "third"], {})


def test_no_member_is_written_outside_or_over_another(folder, second, tmp_path):
    members = {"../../../a.dcm": second[0], f"{tmp_path}/b.txt": b"b", "a.dcm": second[1]}
    (folder / "a.zip").write_bytes(zipped(members))
    before = set(tmp_path.rglob("*"))
    with find_slides([folder / "a.zip"], tmp_path / "out") as inputs:
        assert [len(instances) for instances in inputs.slides.values()] == [2]
    assert set(tmp_path.rglob("*")) == before | {tmp_path / "out"}


def test_a_damaged_or_encrypted_member_holds_up_only_itself(folder, second):
    data = bytearray(zipped({"a.dcm": second[0], "bad.svs": NOISE, "secret.svs": b"x"}, zipfile.ZIP_STORED))
    data[data.index(NOISE) + 100] ^= 1
    data[data.rindex(b"PK\x01\x02") + 8] |= 1
    (folder / "a.zip").write_bytes(data)
    slides, doubts = sort(folder)
    assert slides == ["first", "second"]
    assert ("CRC" in doubts["bad.svs"], "encrypted" in doubts["secret.svs"]) == (True, True)


def test_an_archive_past_a_limit_names_it(folder, second, monkeypatch):
    monkeypatch.setattr(archives, "BYTES_AT_ANY_GROWTH", 10**6)
    (folder / "bomb.zip").write_bytes(zipped({"zeros": bytes(2 * 10**6)}))
    (folder / "many.zip").write_bytes(zipped({f"{n}.zip": zipped({"0.txt": bytes(600_000)}) for n in (1, 2)}))
    nested = second[0]
    for depth in range(4):
        nested = zipped({f"deep{depth}.zip": nested})
    (folder / "nested.zip").write_bytes(nested)
    _, doubts = sort(folder)
    assert doubts.keys() == {"bomb.zip", "2.zip", "deep1.zip"}
    assert ("200 times its size" in doubts["bomb.zip"], "3 deep" in doubts["deep1.zip"]) == (True, True)


@pytest.mark.parametrize("name", ["0-first.dcm", "z-last.dcm"])
@pytest.mark.parametrize("kept", [400, 700, 950, 1500, 5000, -20])
def test_a_truncated_copy_beside_the_good_file_is_left_out(folder, name, kept):
    (folder / name).write_bytes((folder / "level-0.dcm").read_bytes()[:kept])
    with find_slides([folder], folder.parent / "out") as inputs:
        (instances,) = inputs.slides.values()
    assert ({instance.path.name for instance in instances}, inputs.damaged) == (
        {"level-0.dcm", "level-1.dcm"},
        {},
    )


def test_a_dicomdir_finds_its_files_in_small_letters_and_misses_none(tmp_path):
    medium = shutil.copytree(shared("awkward/dicomdir"), tmp_path / "cd", copy_function=shutil.copyfile)
    for path in (medium, medium / "IMAGES"):
        path.chmod(0o755)
    (medium / "IMAGES/IM000000").rename(medium / "IMAGES/im000000")
    assert sort(medium / "DICOMDIR") == (["dicomdir"], {})
    (medium / "IMAGES/im000000").unlink()
    for named in (medium, medium / "DICOMDIR"):
        assert "missing" in sort(named)[1]["IMAGES-IM000000"]


@pytest.mark.parametrize(
    ("slide", "labels", "left"),
    [("S1", ["S1", "S1"], []), ("S1", [""], []), ("S1", ["S2"], ["S2"]), ("ACC", ["ACC", "ACC"], ["ACC"])],
)
def test_a_label_in_a_series_of_its_own_is_no_slide_if_its_slide_is_there(tmp_path, slide, labels, left):
    case = {"StudyInstanceUID": uid.generate_uid(), "AccessionNumber": "ACC", "PatientID": "1"}
    plain(PIXELS, tmp_path / "in/slide", ContainerIdentifier=slide, **case)
    for number, container in enumerate(labels):
        (label,) = plain(
            PIXELS, tmp_path / f"in/{number}", downsamples=[4], ContainerIdentifier=container, **case
        )
        edit(label, ImageType=["ORIGINAL", "PRIMARY", "LABEL", "NONE"])
    assert sort(tmp_path / "in")[0] == sorted([slide, *left])


def test_a_case_is_held_up_by_a_picture_until_it_has_a_scale_and_never_by_results(tmp_path):
    plain(benign_field(), tmp_path / "in")
    Image.fromarray(benign_field()).save(tmp_path / "in/photo.png", compress_level=1)
    out = tmp_path / "in/results"
    assert not analyse_in_process(tmp_path / "in", out).is_all_assessed
    assert case_statuses(out) not in ([], ["benign"])
    batch = analyse_in_process(tmp_path / "in", out, 0.9)
    assert (batch.is_all_assessed, set(case_statuses(out))) == (True, {"benign"})
    assert {path.parent.name for path in out.glob("*/result.json")} == batch.results.keys()
    assert sort(tmp_path / "in", 0.9) == (["SLIDE", "photo"], {})
