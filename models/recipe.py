"""A recipe: the geometry and the training schedule of a model, as data."""

from typing import Self

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, model_validator

# The trunk gives one feature vector for each square of this many pixels, and so does the tissue mask.
FEATURE_STRIDE_PX = 16


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    trunk_preset: str
    trunk_output: str
    frozen_layer_prefixes: tuple[str, ...]
    um_per_px: PositiveFloat
    window_px: PositiveInt
    stride_px: PositiveInt
    context_px: PositiveInt  # half the trunk's receptive field, rounded up
    members: PositiveInt
    folds: PositiveInt
    trunk_steps: PositiveInt
    trunk_crop_px: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    head_windows: PositiveInt
    composite_cores: PositiveInt

    @property
    def mask_um_per_px(self) -> float:
        return self.um_per_px * FEATURE_STRIDE_PX

    @model_validator(mode="after")
    def _fits_the_feature_grid(self) -> Self:
        if any(px % FEATURE_STRIDE_PX for px in (self.stride_px, self.context_px, self.trunk_crop_px)):
            raise ValueError(f"stride, context and crop must be multiples of {FEATURE_STRIDE_PX} px")
        if self.window_px % (2 * self.stride_px) != self.stride_px:
            raise ValueError("a window must be an odd number of strides wide")
        return self


FAST = Recipe(
    name="fast",
    trunk_preset="hf://timm/resnet18.a1_in1k",
    trunk_output="P4",
    frozen_layer_prefixes=("conv1", "stack0"),
    um_per_px=0.9,
    window_px=192,
    stride_px=64,
    context_px=112,
    members=30,
    folds=3,
    trunk_steps=900,
    trunk_crop_px=144,
    batch_size=32,
    learning_rate=6e-4,
    head_windows=4000,
    composite_cores=1800,
)
