"""A bundle is a model on disk: a folder with a manifest, weights and trees. Reading it loads no network."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from models.base.errors import BundleError
from models.base.files import file_sha256
from models.grading.decision import DecisionRule
from models.grading.decision import ModelIdentity as ModelIdentity
from models.networks.interface import graph_files
from models.networks.recipe import Recipe

STARTER_BUNDLE = Path(__file__).with_name("starter")
MANIFEST_FILE = "manifest.json"
BundleName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,31}$")]
REFERENCE_FILE = "reference.npz"
# Some released bundles have this 8-bit graph. Nothing reads it, but its checksums are part of their ids.
_UNREAD_FILES = ("trunk.int8.xml", "trunk.int8.bin")
_TREE_FILES = ("cancer.ubj", "grade.ubj", "length.ubj")


class Calibration(BaseModel):
    """A calibration records how a bundle's decision rule was fitted to a site."""

    model_config = ConfigDict(frozen=True)

    name: BundleName
    figures: dict[str, Any]  # for people to read
    unfamiliarity: tuple[float, ...] = ()  # each patient's out-of-distribution score, for the drift alarm


class Manifest(BaseModel):
    """A manifest holds a bundle's recipe, its decision rule and the checksums of its files."""

    model_config = ConfigDict(frozen=True)

    format_version: Literal[1, 2, 3] = 3  # 2 brought the OpenVINO graphs, and 3 the fitted limits
    name: BundleName
    recipe: Recipe
    rule: DecisionRule
    familiar_distance: PositiveFloat  # tissue farther than this from the reference gets a warning
    calibration: Calibration | None = None
    sha256: dict[str, str]
    training: dict[str, Any]  # data, seed and figures; for people to read

    @property
    def files(self) -> list[str]:
        """List the files that the bundle must have, each with a checksum in `sha256`."""
        return [name for name in self.sha256 if name not in _UNREAD_FILES]

    @property
    def identity(self) -> ModelIdentity:
        """Return the model's identity, whose id is a hash of all that decides its findings."""
        recipe = self.recipe
        geometry = recipe.um_per_px, recipe.window_px, recipe.stride_px, recipe.context_px
        # Only what is switched on is named, so that a stored result keeps the id of its bundle.
        switches = ["inner_patterns"] if recipe.inner_patterns else []
        deciding = json.dumps(
            [self.sha256, self.rule.model_dump(), self.familiar_distance, geometry, *switches], sort_keys=True
        )
        return ModelIdentity(
            name=self.name,
            id=hashlib.sha256(deciding.encode()).hexdigest()[:12],
            recipe=self.recipe.name,
            calibration=self.calibration.name if self.calibration else "none",
            cancer_threshold=self.rule.cancer_threshold,
            limits=self.rule.limits,
        )

    def save(self, folder: Path) -> None:
        """Write the manifest into a bundle's folder."""
        (folder / MANIFEST_FILE).write_text(self.model_dump_json(indent=2) + "\n", "utf-8")


@dataclass(frozen=True)
class Bundle:
    """A bundle is a model's folder together with its manifest."""

    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> "Bundle":
        """Read a bundle, and raise BundleError unless its files are all there and match their checksums."""
        manifest = read_manifest(folder)
        try:
            found = checksums(folder, manifest.recipe)
        except OSError as error:
            raise BundleError(f"{folder} is not a whole model bundle: {error}") from error
        for name in sorted({*found, *manifest.files}):
            if name not in found:
                raise BundleError(f"{folder} is not a whole model bundle: {name} is missing")
            if manifest.sha256.get(name) != found[name]:
                raise BundleError(
                    f"{folder / name} does not match its checksum in the manifest; copy the bundle again"
                )
        return cls(folder.resolve(), manifest)


def read_manifest(folder: Path) -> Manifest:
    """Read a bundle's manifest alone. `Bundle.open` also checks the files against it."""
    try:
        return Manifest.model_validate_json((folder / MANIFEST_FILE).read_bytes())
    except OSError as error:
        raise BundleError(f"{folder} is not a whole model bundle: {error}") from error
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise BundleError(
            f"{folder / MANIFEST_FILE} is damaged or from a later release: {where}: {problem['msg']}"
        ) from error


def checksums(folder: Path, recipe: Recipe) -> dict[str, str]:
    """Return the SHA-256 of every file that decides the findings, by its name.

    A graph counts wherever it lies beside its network.
    """
    networks = [folder / name for name in recipe.network_files]
    graphs = [path for network in networks for path in graph_files(network) if path.exists()]
    others = [folder / name for name in (*_TREE_FILES, REFERENCE_FILE)]
    return {path.name: file_sha256(path) for path in (*networks, *graphs, *others)}
