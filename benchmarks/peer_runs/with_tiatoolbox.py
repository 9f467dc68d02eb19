"""This script runs TIAToolbox's patch predictor on a whole slide."""

import torch
import zarr
from task import BATCH, OUT, PATCH_PX, SLIDE, STRIDE_PX, UM_PER_PX, WORKERS, backbone, report
from tiatoolbox.models.architecture.vanilla import CNNModel
from tiatoolbox.models.engine.patch_predictor import PatchPredictor
from tiatoolbox.wsicore.wsireader import WSIReader

# From one file it would see one level, and it opens a folder only if the name has a suffix.
(levels := OUT / "slide.dicom").symlink_to(SLIDE.parent)
model, network = CNNModel("resnet18", 2), backbone()
model.feat_extract, model.classifier = torch.nn.Sequential(*list(network.children())[:-2]), network.fc
stores = PatchPredictor(model, BATCH, WORKERS, verbose=False).run(
    [WSIReader.open(levels)],
    patch_mode=False,
    input_resolutions=[{"units": "mpp", "resolution": UM_PER_PX}],
    patch_input_shape=(PATCH_PX, PATCH_PX),
    stride_shape=(STRIDE_PX, STRIDE_PX),
    save_dir=OUT / "predictions",
    output_type="zarr",
)
report(zarr.open(stores[levels], mode="r")["predictions"].shape[0])
