"""This script runs LazySlide's tissue search, tiling and feature extraction."""

import lazyslide
from task import BATCH, OUT, PATCH_PX, SLIDE, STRIDE_PX, UM_PER_PX, WORKERS, backbone, report
from torchvision.transforms import ToTensor
from wsidata import open_wsi

slide = open_wsi(SLIDE, store=str(OUT / "slide.zarr"))
lazyslide.pp.find_tissues(slide)
lazyslide.pp.tile_tissues(slide, PATCH_PX, stride_px=STRIDE_PX, mpp=UM_PER_PX)
scores = lazyslide.tl.feature_extraction(
    slide,
    backbone(),
    transform=ToTensor(),
    batch_size=BATCH,
    num_workers=WORKERS,
    pbar=False,
    return_features=True,
)
report(len(scores))
