"""Hashes of the patients and images that a bundle learned from, so that it is never tested on them."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

from models.base.errors import DataError
from training.data.sample import Sample

_SEEN_FILE = "seen.json"


class Seen(BaseModel):
    patients: list[str] = []
    images: list[str] = []
    calibration_patients: list[str] = []

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Seen":
        patients = hashes(sample.patient for sample in samples if sample.patient)
        return cls(patients=patients, images=hashes(sample.fingerprint() for sample in samples))

    @classmethod
    def load(cls, bundle: Path) -> "Seen":
        """Its owner may have taken the file out before sharing the bundle."""
        path = bundle / _SEEN_FILE
        return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()

    def save(self, bundle: Path) -> None:
        (bundle / _SEEN_FILE).write_text(self.model_dump_json() + "\n", "utf-8")

    def holds(self, patients: Iterable[str], images: Iterable[str], calibration_too: bool) -> bool:
        """`images` are fingerprints."""
        known = self._with_calibration if calibration_too else self._trained_on
        return not known.isdisjoint(map(_hash, (*patients, *images)))

    @cached_property
    def _trained_on(self) -> set[str]:
        return {*self.patients, *self.images}

    @cached_property
    def _with_calibration(self) -> set[str]:
        return {*self._trained_on, *self.calibration_patients}

    def refuse_images(self, samples: Iterable[Sample]) -> None:
        images = set(self.images)
        for sample in samples:
            if _hash(sample.fingerprint()) in images:
                raise DataError(f"a leak: the model was trained on the image {sample.name}")

    def refuse_patients(self, patients: Iterable[str], calibration_too: bool) -> None:
        used = dict.fromkeys(self.calibration_patients if calibration_too else (), "calibrated")
        used |= dict.fromkeys(self.patients, "trained")
        for patient in patients:
            if how := used.get(_hash(patient)):
                raise DataError(
                    f"a leak: the model was {how} on a patient {patient}. "
                    "If this is another person, give these patients a prefix"
                )


def hashes(names: Iterable[str]) -> list[str]:
    return sorted(set(map(_hash, names)))


def _hash(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:16]
