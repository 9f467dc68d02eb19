import shutil
from pathlib import Path

import pytest

from conformance.identity import made_up_identity
from conformance.phantom import as_pyramid, draw_core
from dicom_io.convert.slide_writer import write_slide
from dicom_io.read.formats import open_any_slide
from dicom_io.tables.rows import Row, RowError
from models.base.errors import NotAssessableError
from training.data.slide_folder import SlideFolder


def find(folder, name):
    return SlideFolder(folder).find(Row(Path("table.csv"), 2, {"slide": name}), "slide")


def scan(folder):
    return tuple(sorted(write_slide(as_pyramid(draw_core([3], 0.1)), made_up_identity("S-1"), folder)))


def test_a_slide_is_found_by_its_folder_or_container_and_a_copied_file_counts_once(tmp_path):
    files = scan(tmp_path / "first")
    shutil.copy(files[0], tmp_path / "first" / "zz-copy.dcm")
    (tmp_path / "first.zip").touch()
    assert find(tmp_path, "first") == find(tmp_path, "S-1") == files

    scan(tmp_path / "second")
    with pytest.raises(RowError, match="S-1 is 2 DICOM slides"):
        find(tmp_path, "S-1")


@pytest.mark.parametrize("damaged", [1, 2])
def test_a_damaged_file_in_a_slides_folder_is_not_passed_over(tmp_path, damaged):
    files = scan(tmp_path / "slide")
    for file in files[:damaged]:
        file.write_bytes(file.read_bytes()[:200])
    found = find(tmp_path, "slide")
    assert set(found) == set(files)
    with pytest.raises(NotAssessableError, match=files[0].name), open_any_slide(found):
        pass


@pytest.mark.parametrize("suffix", [".svs", ".SVS", ".ome.tiff", ".czi", ".zip"])
def test_a_file_is_found_without_its_suffix(tmp_path, suffix):
    (file := tmp_path / f"slide{suffix}").touch()
    assert find(tmp_path, "slide") == (file,)
