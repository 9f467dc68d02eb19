"""What a check of quality may look at."""

from dataclasses import dataclass

from models.base.arrays import Rgb
from models.quality.patch_sample import PatchSample
from models.slide.tissue import Segmentation


@dataclass(frozen=True)
class Evidence:
    """Everything about one slide that a check of quality may look at, once the networks have run."""

    overview: Rgb  # in the masks' pixels
    masks: Segmentation
    sample: PatchSample
    out_of_distribution: float  # a score; over 1, the tissue is unlike the training tissue
