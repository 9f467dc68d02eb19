"""The labelled tissue that a model learns from: cores in PANDA's layout, and labelled fields."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from dicom_io.scanner_file import open_scanner_file
from models.arrays import Ints
from models.errors import NotAssessableError
from models.slide import ArrayLevel, Slide, Spacing
from models.tissue import Segmentation
from training.labels import Label, TrainingError
from training.tables import Row, read_table

_CORE_COLUMNS = {"image_id", "data_provider", "gleason_score"}
_FIELD_COLUMNS = {"image", "source", "patient", "um_per_px", "label"}
_FIELD_LABELS = {"benign": Label.BENIGN, "cancer": Label.CANCER} | {str(n): Label(n) for n in (3, 4, 5)}


@dataclass(frozen=True)
class Sample:
    """One core or one field."""

    image: Path
    source: str
    patient: str  # empty when unknown
    label: Label
    score: tuple[int, int] | None = None  # a core's Gleason score, (0, 0) if benign; None for a field
    um_per_px: float | None = None  # of a field; a core's file knows its own
    mask: Path | None = None

    @property
    def is_core(self) -> bool:
        return self.score is not None

    @contextmanager
    def open(self) -> Iterator[Slide]:
        try:
            if self.um_per_px is None:
                with open_scanner_file(self.image) as slide:
                    yield slide
            else:
                yield [ArrayLevel(_read_picture(self.image, "RGB"), Spacing(self.um_per_px, self.um_per_px))]
        except NotAssessableError as error:
            raise TrainingError(f"{self.image}: {error}") from error

    def label_map(self, masks: Segmentation) -> Ints:
        """A label for each pixel of the segmentation."""
        if self.mask is None or self.um_per_px is None:
            return np.where(masks.tissue, self.label, Label.UNKNOWN).astype(np.uint8)
        drawn = _read_picture(self.mask, None)
        with Image.open(self.image) as picture:
            if drawn.shape != picture.size[::-1]:
                raise TrainingError(f"{self.mask} must have one channel and the size of {self.image.name}")
        scale = masks.um_per_px / self.um_per_px
        to_drawn = np.array([[scale, 0, scale / 2], [0, scale, scale / 2]])
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        values = cv2.warpAffine(drawn, to_drawn, masks.tissue.shape[::-1], flags=flags)
        return np.where(masks.tissue & np.isin(values, (Label.BENIGN, Label.CANCER)), values, 0).astype(
            np.uint8
        )


def read_cohort(inputs: Sequence[Path]) -> list[Sample]:
    """Each input is a table, or a folder with `fields.csv` or `train.csv` in it or one folder down."""
    samples: dict[Path, Sample] = {}
    for table in (table for path in inputs for table in _tables(path)):
        for row in read_table(table, _CORE_COLUMNS, _FIELD_COLUMNS):
            sample = _core(row) if "image_id" in row.cells else _field(row)
            for file in filter(None, (sample.image, sample.mask)):
                if not file.is_file():
                    raise row.error(f"there is no file {file}")
            if samples.setdefault(sample.image.resolve(), sample) is not sample:
                raise row.error(f"{sample.image.name} is listed twice")
    return list(samples.values())


def _tables(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    tables = sorted(
        table
        for depth in ("", "*/")
        for name in ("fields", "train")
        for table in path.glob(f"{depth}{name}.csv")
    )
    if not tables:
        raise TrainingError(f"{path} holds neither fields.csv nor train.csv")
    return tables


def _core(row: Row) -> Sample:
    text = "".join(row.required("gleason_score").lower().split())
    if text in ("0+0", "negative", "benign"):
        score, label = (0, 0), Label.BENIGN
    elif match := re.fullmatch(r"([345])\+([345])", text):
        score = int(match[1]), int(match[2])
        label = Label(score[0]) if score[0] == score[1] else Label.CANCER
    else:
        raise row.error(f"gleason_score must be like 3+4, or 0+0 or negative, not {row['gleason_score']!r}")
    name = row.required("image_id")
    image = row.table.parent / "train_images" / f"{name}.tiff"
    return Sample(image, row.required("data_provider").lower(), row["patient"] or name, label, score)


def _field(row: Row) -> Sample:
    mask = row.table.parent / row["mask"] if row["mask"] else None
    label = Label.UNKNOWN if mask else _FIELD_LABELS.get(row["label"].lower())
    if label is None:
        raise row.error(f"label must be one of {', '.join(_FIELD_LABELS)}, not {row['label']!r}")
    image = row.table.parent / row.required("image")
    return Sample(
        image,
        row.required("source").lower(),
        row["patient"],
        label,
        None,
        row.positive_number("um_per_px"),
        mask,
    )


def _read_picture(path: Path, mode: str | None) -> np.typing.NDArray[np.uint8]:
    try:
        with Image.open(path) as picture:
            return np.asarray(picture.convert(mode) if mode else picture, np.uint8)
    except OSError as error:
        raise TrainingError(f"{path} cannot be read as a picture: {error}") from error
