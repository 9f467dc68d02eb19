"""In step 5b, XGBoost maps each member's core features to a prediction, and the members are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import xgboost

from models.base.arrays import Floats
from models.grading.features import Features

_BOOSTERS = ("cancer", "grade", "length")


@dataclass(frozen=True)
class Prediction:
    """A prediction is what the trees say of one core, before any threshold is applied."""

    cancer_probability: float
    grade_probabilities: Floats  # of ISUP 1 to 5, given cancer
    involved_share: float  # of the core's length, given cancer


@dataclass(frozen=True)
class Trees:
    """These are a bundle's three XGBoost models: for cancer, for its grade group and for its length."""

    stored: tuple[bytes, ...]  # each of _BOOSTERS, as in its file

    @classmethod
    def of(cls, cancer: xgboost.Booster, grade: xgboost.Booster, length: xgboost.Booster) -> "Trees":
        """Return the trees of three fitted boosters."""
        return cls(tuple(bytes(booster.save_raw("ubj")) for booster in (cancer, grade, length)))

    @classmethod
    def load(cls, folder: Path) -> "Trees":
        """Read the trees from a bundle's folder."""
        return cls(tuple((folder / f"{name}.ubj").read_bytes() for name in _BOOSTERS))

    def save(self, folder: Path) -> None:
        """Write the trees into a bundle's folder."""
        for name, stored in zip(_BOOSTERS, self.stored, strict=True):
            (folder / f"{name}.ubj").write_bytes(stored)

    @cached_property
    def boosters(self) -> list[xgboost.Booster]:
        """Return the boosters for cancer, grade and length, parsing them at their first use."""
        boosters = [xgboost.Booster(model_file=bytearray(stored)) for stored in self.stored]
        for booster in boosters:
            booster.set_param({"nthread": 1})  # a core has few rows, and idle threads spin
        return boosters

    def predict(self, features: Features) -> Prediction:
        """Return the prediction for a core, as the mean over the members' features."""
        cancer, grade, length = (
            booster.inplace_predict(
                feature_rows([features], booster.feature_names or ()), validate_features=False
            ).mean(axis=0)
            for booster in self.boosters
        )
        return Prediction(float(cancer), grade, float(np.clip(length, 0, 1)))


def feature_rows(cores: Sequence[Features], names: Sequence[str]) -> Floats:
    """Return the named features as a matrix, with one row for each member of each core."""
    return np.vstack([np.column_stack([features[name] for name in names]) for features in cores]).astype(
        np.float32
    )
