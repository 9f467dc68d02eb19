"""OpenVINO with its telemetry switched off. Import it from here, and nowhere else."""

import os

# Otherwise the import itself reports to Intel, and leaves an identifier in the home folder.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino as ov
from openvino import opset13 as ops

__all__ = ["ops", "ov"]
