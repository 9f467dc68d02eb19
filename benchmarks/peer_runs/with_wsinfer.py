"""This script runs the two steps of `wsinfer run`."""

import torch
from task import BATCH, OUT, PATCH_PX, SLIDE, STRIDE_PX, UM_PER_PX, WORKERS, backbone, report
from wsinfer.modellib.models import LocalModelTorchScript
from wsinfer.modellib.run_inference import run_inference
from wsinfer.patchlib import segment_and_patch_one_slide
from wsinfer.wsi import set_backend
from wsinfer_zoo.client import ModelConfiguration

torch.jit.script(backbone()).save(OUT / "network.pt")
config = {
    "spec_version": "1.0",
    "architecture": "resnet18",
    "num_classes": 2,
    "class_names": ["benign", "cancer"],
    "patch_size_pixels": PATCH_PX,
    "spacing_um_px": UM_PER_PX,
    "transform": [{"name": "Resize", "arguments": {"size": PATCH_PX}}, {"name": "ToTensor"}],
}
model = LocalModelTorchScript(ModelConfiguration.from_dict(config), str(OUT / "network.pt"))

set_backend("openslide")
segment_and_patch_one_slide(SLIDE, OUT, PATCH_PX, UM_PER_PX, overlap=1 - STRIDE_PX / PATCH_PX)
run_inference(SLIDE.parent, OUT, model, batch_size=BATCH, num_workers=WORKERS, speedup=True)
(table,) = OUT.glob("*/*.csv")
report(len(table.read_text().splitlines()) - 1)
