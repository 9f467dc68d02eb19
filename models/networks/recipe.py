"""A recipe is the geometry and the training schedule of a model, as data."""

from typing import Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

# The tissue mask has one pixel for each square of this many, and a shared backbone one feature vector.
FEATURE_STRIDE_PX = 16
ENSEMBLE_CLASSES = {"detection": 2, "pattern": 3}
SHARED_NETWORKS = ("trunk", *ENSEMBLE_CLASSES)
HEAD_FILES = tuple(f"{name}.keras" for name in ENSEMBLE_CLASSES)
ENCODER_FILE = "encoder.xml"  # an OpenVINO graph with no Keras file beside it
FROZEN_ENCODER = "frozen_encoder"


class Pretrained(BaseModel):
    """This is what `train` read from a frozen encoder's own files."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    library: str
    licence: str
    sha256: str  # of its weights, its layers and its normalisation
    input_px: PositiveInt
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    parameters: PositiveInt
    width: PositiveInt  # of a patch's row of features


class Recipe(BaseModel):
    """A recipe says how a model cuts patches, what its networks are, and how they are trained.

    Bundles and checkpoints store these names. In them, a trunk is a backbone and a window a patch.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    shared_trunk: bool  # one backbone under all members; else each member is a network of its own
    encoder: str | None = Field(default=None, exclude_if=lambda name: name is None)  # see `encoder_name`
    first_weights: str  # a keras-hub preset, a frozen encoder, or "random" or what `Inception.build` takes
    pretrained: Pretrained | None = Field(default=None, exclude_if=lambda found: found is None)
    um_per_px: PositiveFloat
    window_px: PositiveInt
    stride_px: PositiveInt
    context_px: NonNegativeInt  # how much a shared backbone is shown around a region's own tissue
    members: PositiveInt
    fold_share: float = Field(gt=0, le=1)  # of that many members, for each fold of the cross-validation
    folds: int = Field(ge=3)  # one to assess, and two for its trees and its threshold
    steps: PositiveInt  # for each backbone
    # Over all patches at least: a large cohort gets more steps than `steps`.
    passes: NonNegativeFloat = Field(default=0, exclude_if=lambda passes: not passes)
    # The paper's rule: mixed scores and masks' patterns teach no pattern.
    pure_cores_only: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    # On a shared backbone, patches at the tissue's edge take their patterns from further in.
    inner_patterns: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    crop_px: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    head_windows: PositiveInt
    reference_windows: PositiveInt
    composite_cores: PositiveInt
    altered_cores: NonNegativeInt = 0  # are assessed again turned, mirrored, rescaled and restained
    # At most so many are scored again as other labs would have made them, for the trees to learn from.
    other_lab_samples: NonNegativeInt = Field(default=0, exclude_if=lambda count: not count)

    @property
    def encoder_name(self) -> str:
        """Return the name under which this recipe's kind of ensembles is registered.

        The `fast` and `paper` recipes say it by `shared_trunk`.
        """
        return self.encoder or ("shared_backbone" if self.shared_trunk else "separate_networks")

    @property
    def mask_um_per_px(self) -> float:
        """Return the size of a pixel of the tissue mask."""
        return self.um_per_px * FEATURE_STRIDE_PX

    @property
    def fold_members(self) -> int:
        """Count the members that each fold of the cross-validation trains for an ensemble."""
        return max(round(self.fold_share * self.members), 1)

    @property
    def cell_side(self) -> int:
        """Return the stride in the tissue mask's pixels."""
        return self.stride_px // FEATURE_STRIDE_PX

    @property
    def context_side(self) -> int:
        """Return the context in the tissue mask's pixels, each of which has one feature vector."""
        return self.context_px // FEATURE_STRIDE_PX

    @property
    def network_files(self) -> list[str]:
        """List the files of a bundle's networks, without the graphs that were exported from them."""
        if self.encoder == FROZEN_ENCODER:
            return [ENCODER_FILE, *HEAD_FILES]
        if self.shared_trunk:
            return [f"{name}.keras" for name in SHARED_NETWORKS]
        return [name for ensemble in ENSEMBLE_CLASSES for name in self.member_files(ensemble)]

    def member_files(self, ensemble: str) -> list[str]:
        """List the files of an ensemble whose members are networks of their own."""
        return [f"{ensemble}-{member:02}.keras" for member in range(1, self.members + 1)]

    @model_validator(mode="after")
    def _fits_the_feature_grid(self) -> Self:
        """Refuse a geometry whose patches would not lie on whole features."""
        if self.stride_px % FEATURE_STRIDE_PX or self.context_px % FEATURE_STRIDE_PX:
            raise ValueError(f"stride and context must be multiples of {FEATURE_STRIDE_PX} px")
        if self.encoder == FROZEN_ENCODER:
            if self.window_px != 2 * self.stride_px:
                raise ValueError("a patch on a frozen encoder must be two strides wide")
        elif self.shared_trunk and self.window_px % (2 * self.stride_px) != self.stride_px:
            raise ValueError("a patch on a shared backbone must be an odd number of strides wide")
        return self


FAST = Recipe(
    name="fast",
    shared_trunk=True,
    first_weights="hf://timm/resnet18.a1_in1k",
    um_per_px=0.9,
    window_px=192,
    stride_px=64,
    context_px=48,
    members=30,
    fold_share=1,
    folds=3,
    steps=4000,
    passes=1,
    inner_patterns=True,
    crop_px=112,
    batch_size=32,
    learning_rate=6e-4,
    head_windows=4000,
    reference_windows=2000,
    composite_cores=1800,
    altered_cores=24,
    other_lab_samples=500,
)
PAPER = Recipe(
    name="paper",
    shared_trunk=False,
    first_weights="timm/inception_v3.tv_in1k",
    um_per_px=0.9,
    window_px=598,
    stride_px=304,  # half a patch, to the nearest pixel of the tissue mask
    context_px=0,
    members=30,
    fold_share=1 / 6,
    folds=3,
    steps=10_000,
    passes=1,
    pure_cores_only=True,
    crop_px=598,
    batch_size=16,
    learning_rate=1e-4,
    head_windows=1,
    reference_windows=2000,
    composite_cores=1800,
)
# The patch and the stride follow the encoder's input size, once that has been read.
ENCODER = FAST.model_copy(
    update={
        "name": "encoder",
        "encoder": FROZEN_ENCODER,
        "first_weights": "owkin/phikon",
        "window_px": 224,
        "stride_px": 112,
        "context_px": 0,
        "crop_px": 224,
        "altered_cores": 0,  # each alteration would be another slide to encode
        "other_lab_samples": 0,
        "inner_patterns": False,
    }
)
RECIPES = {recipe.name: recipe for recipe in (FAST, PAPER, ENCODER)}
