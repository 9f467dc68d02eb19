"""The record of the images and patients that a bundle learned from, so that it is never tested on them.

A bundle is passed on, and a patient's number can be guessed from its plain hash. So patients are recorded as
HMACs under the lab's secret key, which no bundle holds. An image's hash needs no key: it takes the file
itself to work it out.
"""

import hashlib
import hmac
import os
import re
import secrets
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from models.base.errors import BundleError, DataError
from models.base.files import new_file
from training.data.sample import Sample

KEY_VARIABLE = "GLEASON_PATIENT_KEY"
_SEEN_FILE = "seen.json"
_KEY_BYTES = 32
_PANDA_SOURCES = "karolinska", "radboud"
_PANDA_ID = re.compile("[0-9a-f]{24,32}")  # 32 digits, less the leading zeros that a patient's name loses


class Seen(BaseModel):
    """The contents of a bundle's seen.json. In version 1, the patients' hashes are plain."""

    format_version: Literal[1, 2] = 1
    patients: list[str] = []
    images: list[str] = []
    calibration_patients: list[str] = []
    key_ids: list[str] = []  # of each lab that has recorded patients

    @classmethod
    def load(cls, bundle: Path) -> "Seen":
        """Read a bundle's record, which is empty if its owner has taken the file out."""
        path = bundle / _SEEN_FILE
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()
        except ValidationError as error:
            raise BundleError(f"{path} is damaged or from a later release") from error

    def save(
        self, bundle: Path, trained_on: Sequence[Sample] = (), calibrated_on: Iterable[str] = ()
    ) -> None:
        """Write this record into a new bundle, with the samples and the patients that are new to it.

        The plain hashes of version 1 are put under the lab's key too.
        """
        key = require_patient_key()
        # PANDA names no patients. Its random, published slide IDs stand in for them, and are no secret.
        slide_ids = {sample.patient for sample in trained_on if _is_panda_slide(sample)}
        images = (*slide_ids, *(sample.fingerprint() for sample in trained_on))
        patients = {sample.patient for sample in trained_on if sample.patient} - slide_ids

        def keyed(recorded: Sequence[str], names: Iterable[str]) -> list[str]:
            old = recorded if self.format_version == 2 else (_hmac(key, plain) for plain in recorded)
            return sorted({*old, *(_hmac(key, _hash(name)) for name in names)})

        new = Seen(
            format_version=2,
            patients=keyed(self.patients, patients),
            images=sorted({*self.images, *map(_hash, images)}),
            calibration_patients=keyed(self.calibration_patients, calibrated_on),
        )
        if new.patients or new.calibration_patients:
            new.key_ids = sorted({*self.key_ids, _key_id(key)})
        (bundle / _SEEN_FILE).write_text(new.model_dump_json() + "\n", "utf-8")

    def holds(self, patients: Iterable[str], images: Iterable[str], calibration_too: bool) -> bool:
        """Tell whether the model learned from any of these patients, or images given by fingerprint."""
        is_image_known = not self._images.isdisjoint(map(_hash, images))
        return is_image_known or any(self._use_of(patient, calibration_too) for patient in patients)

    def refuse_images(self, samples: Iterable[Sample]) -> None:
        """Raise DataError if the model was trained on the image of any of these samples."""
        for sample in samples:
            if _hash(sample.fingerprint()) in self._images:
                raise DataError(f"a leak: the model was trained on the image {sample.name}")

    def refuse_patients(self, patients: Iterable[str], calibration_too: bool) -> None:
        """Raise DataError if the model was trained, or perhaps calibrated, on any of these patients."""
        for patient in patients:
            if use := self._use_of(patient, calibration_too):
                raise DataError(
                    f"a leak: the model was {use} on a patient {patient}. "
                    "If this is another person, give these patients a prefix"
                )

    @property
    def cautions(self) -> list[str]:
        """A warning if some of the model's patients cannot be recognised with this lab's key."""
        if set(self.key_ids) <= {self._key and _key_id(self._key)}:
            return []
        return [
            f"Patients of this model are recorded under a key that is not in {_key_file()}, so only their "
            f"images can be recognised. If they are your lab's, name that key's file with {KEY_VARIABLE}."
        ]

    def _use_of(self, patient: str, calibration_too: bool) -> str | None:
        """Return "trained" or "calibrated" for a patient whom the model knows."""
        plain = _hash(patient)
        recorded = _hmac(self._key, plain) if self._key else plain
        if plain in self._images:
            return "trained"
        use = self._uses.get(recorded)
        return use if use == "trained" or calibration_too else None

    @cached_property
    def _key(self) -> bytes | None:
        """The lab's key, if this record needs one and the lab has one."""
        return _read_key() if self.key_ids else None

    @cached_property
    def _images(self) -> set[str]:
        return set(self.images)

    @cached_property
    def _uses(self) -> dict[str, str]:
        """What each recorded patient was used for."""
        return dict.fromkeys(self.calibration_patients, "calibrated") | dict.fromkeys(
            self.patients, "trained"
        )


def shareable(training: dict[str, Any]) -> dict[str, Any]:
    """Return an old manifest's record of its training without the checksum that covered patients' names."""
    return {
        key: shareable(value) if isinstance(value, dict) else value
        for key, value in training.items()
        if key != "data_sha256"
    }


def require_patient_key() -> bytes:
    """Return the lab's key, making one that only this user can read if there is none."""
    if key := _read_key():
        return key
    path = _key_file()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.exists():  # another command may have made one just now
                with new_file(path) as draft:
                    draft.touch(0o600)
                    draft.write_text(secrets.token_hex(_KEY_BYTES) + "\n")
        return bytes.fromhex(path.read_text())
    except OSError as error:
        raise DataError(
            f"cannot write the key for patients' hashes to {path}: {error.strerror}; "
            f"name another file with {KEY_VARIABLE}"
        ) from error


def _key_file() -> Path:
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "gleason-node", "patient.key")
    return Path(os.environ.get(KEY_VARIABLE) or usual).expanduser()


def _read_key() -> bytes | None:
    """Return the lab's key, or None if it has not been made. A damaged one is never replaced."""
    path = _key_file()
    try:
        text = path.read_text("utf-8-sig", "replace").strip()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise DataError(f"cannot read the key for patients' hashes, {path}: {error.strerror}") from error
    if not re.fullmatch(f"[0-9a-fA-F]{{{2 * _KEY_BYTES}}}", text):
        raise DataError(f"{path} is no key of {2 * _KEY_BYTES} hexadecimal digits; restore it from a backup")
    return bytes.fromhex(text)


def _key_id(key: bytes) -> str:
    """Return a name for a key that gives nothing of it away."""
    return _hmac(key, "key ID")


def _is_panda_slide(sample: Sample) -> bool:
    """Tell whether the sample's patient is only the ID of one of PANDA's slides."""
    return sample.source in _PANDA_SOURCES and bool(_PANDA_ID.fullmatch(sample.patient))


def _hash(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:16]


def _hmac(key: bytes, text: str) -> str:
    return hmac.new(key, text.encode(), "sha256").hexdigest()[:16]
