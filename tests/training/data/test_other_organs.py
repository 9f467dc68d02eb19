import numpy as np
import pytest
from PIL import Image

from models.base.errors import DataError
from tests.support import shared
from training.data.cohort import read_cohort
from training.data.folds import assign_folds
from training.data.labels import Label


@pytest.fixture
def read(tmp_path):
    for number, name in enumerate(("a.png", "b.png", "mask.png")):
        Image.fromarray(np.full((8, 8, 3), number, np.uint8)).save(tmp_path / name)

    def read(*rows):
        (tmp_path / "pictures.csv").write_text("\n".join(["image,um_per_px,stain,organ,finding", *rows]))
        return read_cohort([tmp_path])

    return read


@pytest.mark.parametrize(
    ("finding", "label", "annotation"),
    [
        ("No  carcinoma", Label.BENIGN, None),
        ("carcinoma", Label.CANCER, None),
        ("unknown", Label.UNKNOWN, None),
        ("", Label.UNKNOWN, None),
        ("mask.png", Label.CANCER, "mask.png"),
    ],
)
def test_only_tissue_that_is_said_to_be_benign_is(read, finding, label, annotation):
    (sample,) = read(f"a.png,1,H&E,Lymph Node,{finding}")
    assert (sample.organ, sample.label) == ("lymph node", label)
    assert (sample.annotation and sample.annotation.name) == annotation


def test_outlines_beside_a_picture_settle_an_unknown_finding(read, tmp_path):
    (tmp_path / "a.geojson").write_text("[]")
    assert read("a.png,1,H&E,fat,unknown")[0].annotation == tmp_path / "a.geojson"


def test_other_stains_and_repeated_rows_are_passed_over(read):
    samples = read("a.png,1,H&E,colon,benign", "b.png,1,Giemsa,stomach,benign", "a.png,1,H&E,colon,benign")
    assert [sample.name for sample in samples] == ["a.png"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["a.png,1,H&E,colon,benign", "a.png,1,H&E,colon,carcinoma"], "row 3: a.png is listed twice"),
        (["a.png,1,H&E,colon,adenoma"], "finding is 'adenoma'"),
        (["a.png,1,H&E,Prostate,benign"], "for other organs"),
        (["a.png,1,H&E,,benign"], "organ is missing"),
    ],
)
def test_a_row_that_cannot_be_used_is_named(read, rows, cause):
    with pytest.raises(DataError, match=cause):
        read(*rows)


def test_each_organ_has_one_fold_and_the_prostate_keeps_its_own():
    organs, prostate = read_cohort([shared("foreign")]), read_cohort([shared("prostate")])
    folds = assign_folds(organs + prostate, 3, 0)
    assert folds[len(organs) :] == assign_folds(prostate, 3, 0)
    places = {(sample.organ, fold) for sample, fold in zip(organs, folds, strict=False)}
    assert len(places) == len(dict(places)) == 8
    assert {dict(places)[organ] for organ in ("kidney", "bladder", "endometrium")} == {0, 1, 2}
