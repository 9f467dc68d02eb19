"""The two steps of `wsinfer run`, with the starter's trunk: ResNet-18 to its third stage, random weights."""

import os
import sys
from pathlib import Path

import torch
import torchvision
from wsinfer.modellib.models import LocalModelTorchScript
from wsinfer.modellib.run_inference import run_inference
from wsinfer.patchlib import segment_and_patch_one_slide
from wsinfer.wsi import set_backend
from wsinfer_zoo.client import ModelConfiguration

slide, out = map(Path, sys.argv[1:3])
um_per_px, window_px, stride_px = float(sys.argv[3]), int(sys.argv[4]), int(sys.argv[5])

network = torchvision.models.resnet18()
network.layer4, network.fc = torch.nn.Identity(), torch.nn.Linear(256, 2)
torch.jit.script(network.eval()).save(out / "network.pt")
steps = [{"name": "Resize", "arguments": {"size": window_px}}, {"name": "ToTensor"}]
config = {
    "spec_version": "1.0",
    "architecture": "resnet18",
    "num_classes": 2,
    "class_names": ["benign", "cancer"],
}
config |= {"patch_size_pixels": window_px, "spacing_um_px": um_per_px, "transform": steps}
model = LocalModelTorchScript(ModelConfiguration.from_dict(config), str(out / "network.pt"))

set_backend("openslide")
segment_and_patch_one_slide(slide, out, window_px, um_per_px, overlap=1 - stride_px / window_px)
run_inference(slide.parent, out, model, num_workers=len(os.sched_getaffinity(0)), speedup=True)
