"""This is what every peer is given. Each script runs in its peer's environment."""

import os
import sys
from pathlib import Path

import torch
import torchvision

SLIDE, OUT = map(Path, sys.argv[1:3])
UM_PER_PX, PATCH_PX, STRIDE_PX = float(sys.argv[3]), int(sys.argv[4]), int(sys.argv[5])
WORKERS = len(os.sched_getaffinity(0))
BATCH = 32


def report(patches: int) -> None:
    """Leave the number of scored patches where the benchmark reads it."""
    (OUT / "patches.txt").write_text(str(patches))


def backbone() -> torch.nn.Module:
    """Return the starter's architecture, ResNet-18 to its third stage, with random weights.

    It has the memory order in which PyTorch is faster.
    """
    network = torchvision.models.resnet18()
    network.layer4, network.fc = torch.nn.Identity(), torch.nn.Linear(256, 2)
    return network.eval().to(memory_format=torch.channels_last)
