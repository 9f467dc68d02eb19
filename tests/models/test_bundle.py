import json
import shutil

import pytest

from models.base.errors import BundleError
from models.bundle import STARTER_BUNDLE, Bundle, checksums, read_manifest
from models.model import Model
from models.networks.recipe import FAST
from tests.support import shared


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(STARTER_BUNDLE, tmp_path / "bundle")


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_starter_is_at_most_30_mb_and_its_card_is_its_own():
    assert sum(path.stat().st_size for path in STARTER_BUNDLE.iterdir()) <= 30e6
    card = (STARTER_BUNDLE / "MODEL_CARD.md").read_text("utf-8")
    assert Bundle.open(STARTER_BUNDLE).manifest.identity.id in card
    assert "non-commercial" in card


def test_changed_weights_are_refused(copy):
    shutil.copy(copy / "pattern.keras", copy / "detection.keras")
    with pytest.raises(BundleError, match=r"detection\.keras does not match"):
        Bundle.open(copy)


def test_a_graph_is_checked_like_the_weights(copy):
    (copy / "trunk.xml").write_text("<net/>")
    with pytest.raises(BundleError, match=r"trunk\.xml does not match"):
        Bundle.open(copy)
    edit_manifest(copy, sha256=checksums(copy, FAST))
    assert Bundle.open(copy).manifest.identity.id != Bundle.open(STARTER_BUNDLE).manifest.identity.id
    (copy / "trunk.xml").unlink()
    with pytest.raises(BundleError, match=r"trunk\.xml is missing"):
        Bundle.open(copy)


def test_a_manifest_of_the_first_format_is_saved_as_it_was(tmp_path):
    copy = shutil.copytree(shared("released/v1/bundle"), tmp_path / "bundle", copy_function=shutil.copyfile)
    before = json.loads((copy / "manifest.json").read_text())
    Bundle.open(copy).manifest.save(copy)
    after = json.loads((copy / "manifest.json").read_text())
    assert (after["format_version"], after["recipe"]) == (1, before["recipe"])


def test_the_starter_is_of_todays_recipe_and_has_only_files_that_are_read():
    manifest = Bundle.open(STARTER_BUNDLE).manifest
    assert manifest.recipe == FAST
    others = {path.name for path in STARTER_BUNDLE.iterdir()} - set(manifest.files)
    assert others <= {"manifest.json", "MODEL_CARD.md", "figures.csv", "seen.json"}


def test_a_released_calibration_keeps_its_id():
    changes = shared("released/v2/bundle-changes")
    assert (
        read_manifest(changes).identity.id in (changes / "MODEL_CARD.md").read_text("utf-8").splitlines()[0]
    )


@pytest.mark.parametrize("has_int8", [True, False])
def test_a_released_calibration_opens_with_or_without_its_int8_graph(copy, has_int8):
    """Today's weights stand in for the release's, which are of the same form."""
    changes, todays = shared("released/v2/bundle-changes"), read_manifest(copy).sha256
    shutil.copytree(changes, copy, dirs_exist_ok=True, copy_function=shutil.copyfile)
    copy.chmod(0o755)
    edit_manifest(copy, sha256=read_manifest(changes).sha256 | todays)
    for name in ("trunk.int8.xml", "trunk.int8.bin") if has_int8 else ():
        (copy / name).write_text("nothing reads this")
    manifest = Model.load(Bundle.open(copy)).manifest
    assert (manifest.format_version, manifest.rule.cancer_threshold) == (2, 0.28)
    assert (manifest.recipe.context_px, manifest.recipe.inner_patterns) == (112, False)
    assert "trunk.int8.bin" in manifest.sha256


def test_a_later_format_is_refused(copy):
    edit_manifest(copy, format_version=99)
    with pytest.raises(BundleError, match="later release"):
        Bundle.open(copy)


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("rule", {"cancer_threshold": 0.987}),
        ("recipe", {"um_per_px": 1.0}),
        ("recipe", {"inner_patterns": False}),
    ],
)
def test_whatever_changes_the_results_changes_the_identity(copy, part, change):
    manifest = Bundle.open(copy).manifest
    edit_manifest(copy, **{part: getattr(manifest, part).model_dump() | change})
    assert Bundle.open(copy).manifest.identity.id != manifest.identity.id
