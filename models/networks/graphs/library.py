"""OpenVINO with its telemetry switched off. Import it from here, and nowhere else."""

import os
from typing import Any

from models.base.deferring import hidden

# Otherwise its converter reports to Intel as it is imported, and leaves an identifier in the home folder.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
# Each size of region has its own kernels. With the 1,024 that are kept by default, a worker grows by 80 MB.
MOST_KERNELS = 100
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(MOST_KERNELS))

with hidden("openvino.tools.ovc"):
    import openvino as ov
    from openvino import opset13 as ops

__all__ = ["MOST_KERNELS", "ops", "ov"]


def _convert_model(*arguments: Any, **options: Any) -> ov.Model:
    from openvino.tools import ovc  # noqa: PLC0415 - it takes as long as the rest, and only training needs it

    return ovc.convert_model(*arguments, **options)


ov.convert_model = _convert_model  # where OpenVINO would have put it, and where Keras looks
