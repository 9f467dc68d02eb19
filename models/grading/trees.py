"""Step 5b: XGBoost maps each member's core features to a prediction, and the members are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from models.base.arrays import Floats
from models.base.deferring import Deferred
from models.grading.features import Features

if TYPE_CHECKING:
    import xgboost
else:
    # Its wrappers for scikit-learn take five times as long to import as it does.
    xgboost = Deferred("xgboost", without=("sklearn",))

_BOOSTERS = ("cancer", "grade", "length")


@dataclass(frozen=True)
class Prediction:
    cancer_probability: float
    grade_probabilities: Floats  # of ISUP 1 to 5, given cancer
    involved_share: float  # of the core's length, given cancer


@dataclass(frozen=True)
class Trees:
    stored: tuple[bytes, ...]  # each of _BOOSTERS, as in its file

    @classmethod
    def of(cls, cancer: "xgboost.Booster", grade: "xgboost.Booster", length: "xgboost.Booster") -> "Trees":
        return cls(tuple(bytes(booster.save_raw("ubj")) for booster in (cancer, grade, length)))

    @classmethod
    def load(cls, folder: Path) -> "Trees":
        return cls(tuple((folder / f"{name}.ubj").read_bytes() for name in _BOOSTERS))

    def save(self, folder: Path) -> None:
        for name, stored in zip(_BOOSTERS, self.stored, strict=True):
            (folder / f"{name}.ubj").write_bytes(stored)

    @cached_property
    def boosters(self) -> list["xgboost.Booster"]:
        boosters = [xgboost.Booster(model_file=bytearray(stored)) for stored in self.stored]
        for booster in boosters:
            booster.set_param({"nthread": 1})  # a core has few rows, and idle threads spin
        return boosters

    def predict(self, features: Features) -> Prediction:
        cancer, grade, length = (
            booster.inplace_predict(
                feature_rows([features], booster.feature_names or ()), validate_features=False
            ).mean(axis=0)
            for booster in self.boosters
        )
        return Prediction(float(cancer), grade, float(np.clip(length, 0, 1)))


def feature_rows(cores: Sequence[Features], names: Sequence[str]) -> Floats:
    """One row for each member of each core."""
    return np.vstack([np.column_stack([features[name] for name in names]) for features in cores]).astype(
        np.float32
    )
