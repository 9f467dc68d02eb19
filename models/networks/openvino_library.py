"""OpenVINO is imported here, and nowhere else, so that its telemetry is always switched off first."""

import os

# Otherwise its converter reports to Intel as it is imported, and leaves an identifier in the home folder.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
# Each size of region has its own kernels. With the 1,024 that are kept by default, a worker grows by 80 MB.
MOST_KERNELS = 100
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(MOST_KERNELS))

import openvino as ov  # noqa: E402
from openvino import opset13 as ops  # noqa: E402

__all__ = ["MOST_KERNELS", "ops", "ov"]
