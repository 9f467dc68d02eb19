"""TIAToolbox's patch predictor on a whole slide."""

import torch
import zarr
from task import BATCH, OUT, SLIDE, STRIDE_PX, UM_PER_PX, WINDOW_PX, WORKERS, report, trunk
from tiatoolbox.models.architecture.vanilla import CNNModel
from tiatoolbox.models.engine.patch_predictor import PatchPredictor
from tiatoolbox.wsicore.wsireader import WSIReader

model, network = CNNModel("resnet18", 2), trunk()
model.feat_extract, model.classifier = torch.nn.Sequential(*list(network.children())[:-2]), network.fc
stores = PatchPredictor(model, BATCH, WORKERS, verbose=False).run(
    [WSIReader.open(SLIDE.parent)],  # from one file it would see one level
    patch_mode=False,
    input_resolutions=[{"units": "mpp", "resolution": UM_PER_PX}],
    patch_input_shape=(WINDOW_PX, WINDOW_PX),
    stride_shape=(STRIDE_PX, STRIDE_PX),
    save_dir=OUT / "predictions",
    output_type="zarr",
)
report(zarr.open(stores[SLIDE.parent], mode="r")["predictions"].shape[0])
