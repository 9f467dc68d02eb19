"""Runs networks on the processor, in bfloat16 where it has instructions for that."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue

import numpy as np

from models.arrays import Floats, Rgb
from models.memory import return_freed_memory
from models.openvino_graph import UnknownLayerError, build_graph, ov
from models.runtime import Network, Precision, processor_cores

_logger = logging.getLogger(__name__)

_MOST_STREAMS = 4  # each holds a region's activations
_LEAST_SIDE_PX = 96  # Inception needs 75


class OpenVinoRuntime:
    def __init__(self, precision: Precision = Precision.AUTO, emulates_bfloat16: bool = False) -> None:
        self._core = ov.Core()
        has_bfloat16 = "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self._is_bfloat16 = (has_bfloat16 or emulates_bfloat16) and precision == Precision.AUTO
        self.threads = min(processor_cores(), _MOST_STREAMS)
        self.device = f"CPU, {'bfloat16' if self._is_bfloat16 else 'float32'}, OpenVINO"

    def load(self, path: Path, largest: tuple[int, ...], layers: Sequence[str] = ()) -> Network:
        try:
            graph = build_graph(path, layers)
        except UnknownLayerError as error:
            from models.keras_runtime import KerasRuntime

            _logger.warning("%s has a layer that only Keras runs (%s), which is slower", path.name, error)
            self.device = (runtime := KerasRuntime()).device
            return runtime.load(path, largest, layers)
        takes_pictures = len(largest) == 4
        settings = {
            # Left to itself, OpenVINO would also choose float16 on ARM.
            "INFERENCE_PRECISION_HINT": "bf16" if self._is_bfloat16 and takes_pictures else "f32",
            "NUM_STREAMS": self.threads,
            "INFERENCE_NUM_THREADS": processor_cores(),
            "ENABLE_CPU_PINNING": False,
        }
        network = _Network(self, self._core.compile_model(graph, "CPU", settings), largest, layers)
        # The bindings set up statics in their first call, and deadlock if two threads make it at once.
        if takes_pictures:
            network(np.zeros((1, _LEAST_SIDE_PX, _LEAST_SIDE_PX, 3), np.uint8))
        else:
            network(np.zeros((1, *largest[1:]), np.float32))
        return network


@dataclass
class _Network:
    runtime: OpenVinoRuntime
    compiled: ov.CompiledModel
    largest: tuple[int, ...]
    layers: Sequence[str]
    _idle: SimpleQueue[ov.InferRequest] = field(default_factory=SimpleQueue)

    def __call__(self, batch: Rgb | Floats) -> list[Floats]:
        try:
            request = self._idle.get_nowait()
        except Empty:
            request = self.compiled.create_infer_request()
        outputs = list(request.infer([np.ascontiguousarray(batch)], share_inputs=True).to_tuple())
        self._idle.put(request)
        return outputs

    def release(self) -> None:
        del self.compiled, self._idle
        return_freed_memory()

    def with_weights(self, path: Path) -> Network:
        return self.runtime.load(path, self.largest, self.layers)
