"""Networks run on the processor in OpenVINO, in bfloat16 where the processor has instructions for it."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue

import numpy as np

from models.base.arrays import Floats, Rgb
from models.base.memory import return_freed_memory
from models.networks.cuda import quiet_tensorflow_start
from models.networks.interface import LAST_LAYER, Members, Network, Precision, graph_files, processor_cores
from models.networks.members_in_turn import MembersInTurn
from models.networks.openvino_library import MOST_KERNELS, ov

_logger = logging.getLogger(__name__)

_MOST_STREAMS = 4  # each holds a region's activations
_WITH_BFLOAT16 = "ALL|DEFAULT|BF16|FP16|AMX|AVX10"  # in oneDNN's names for sets of instructions
_TRIAL_SIDES_PX = 97, 128  # odd and even after every halving; Inception needs 75
_TRIAL_COLOURS = (170, 90, 160), (230, 150, 220)  # like H&E
_MOST_RELATIVE_ERROR = 0.15  # several times what rounding gives


class OpenVinoRuntime:
    """This runtime runs the OpenVINO graphs that `train` exports beside a bundle's Keras files."""

    def __init__(self, precision: Precision = Precision.AUTO) -> None:
        self._core = ov.Core()
        has_bfloat16 = "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        # OpenVINO offers bfloat16 even where this switch rules it out, and can then crash.
        is_allowed = re.search(_WITH_BFLOAT16, os.environ.get("ONEDNN_MAX_CPU_ISA") or "ALL", re.IGNORECASE)
        self._is_bfloat16 = has_bfloat16 and bool(is_allowed) and precision == Precision.AUTO
        self._has_passed_trial = False
        self.threads = min(processor_cores(), _MOST_STREAMS)
        self.device = _device_name(self._is_bfloat16)

    def load(self, path: Path, largest: tuple[int, ...], layers: Sequence[str] = (LAST_LAYER,)) -> Network:
        """Return a network that gives the outputs of `layers`, for batches up to the shape `largest`.

        A file without a graph, as in a bundle of format 1, runs in Keras and in float32.
        """
        if not graph_files(path)[0].exists():
            return self._load_in_keras(path, largest, layers)
        graph = self._read_graph(path, layers)
        exact = _Network(self, self._compile(graph, "f32"), largest, layers)
        trials = _trial_batches(graph, largest)
        # This also sets up the bindings' statics, which deadlock if two threads make the first call.
        expected = [output for batch in trials for output in exact(batch)]
        if not (self._is_bfloat16 and _takes_pictures(graph)):
            return exact
        # Some of OpenVINO's bfloat16 kernels give wrong numbers and no error.
        try:
            rounded = _Network(self, self._compile(graph, "bf16"), largest, layers)
            if all(map(_is_near, (output for batch in trials for output in rounded(batch)), expected)):
                self._has_passed_trial = True
                return rounded
        except RuntimeError:  # it has no such kernel for one of the layers
            pass
        _logger.warning("%s gives wrong numbers in bfloat16 here, or none, so it runs in float32", path.name)
        if not self._has_passed_trial:
            self._is_bfloat16, self.device = False, _device_name(False)
        return exact

    def load_members(self, ensembles: Sequence[Sequence[Path]], side_px: int) -> Members:
        """Return the networks in some files, which take turns over pictures of up to `side_px` a side."""
        return MembersInTurn(self, ensembles, side_px)

    def _load_in_keras(self, path: Path, largest: tuple[int, ...], layers: Sequence[str]) -> Network:
        """Load a network in Keras. If it takes pictures, it does most of the work, and names the device."""
        with quiet_tensorflow_start():
            from models.networks.keras_runtime import KerasRuntime  # noqa: PLC0415 - seconds, and 600 MB

            network = (runtime := KerasRuntime()).load(path, largest, layers)
        if len(largest) == 4:
            self.device = runtime.device
        return network

    def _read_graph(self, path: Path, layers: Sequence[str]) -> ov.Model:
        """Read the graph beside a Keras file, up to these layers.

        Pictures go into it as bytes, and their maps come out with the channels first, which is quicker.
        """
        whole = self._core.read_model(*graph_files(path))
        graph = ov.Model([whole.output(name).get_node() for name in layers], whole.get_parameters())
        if not _takes_pictures(graph):
            return graph
        steps = ov.preprocess.PrePostProcessor(graph)
        steps.input().tensor().set_element_type(ov.Type.u8)
        for number, output in enumerate(graph.outputs):
            if len(output.get_partial_shape()) == 4:
                steps.output(number).postprocess().convert_layout([0, 3, 1, 2])
        return steps.build()

    def _compile(self, graph: ov.Model, precision: str) -> ov.CompiledModel:
        """Compile a graph for the processor in "f32" or "bf16", with a stream for each calling thread."""
        settings = {
            "INFERENCE_PRECISION_HINT": precision,  # left to itself, OpenVINO would choose float16 on ARM
            "NUM_STREAMS": self.threads,
            "INFERENCE_NUM_THREADS": processor_cores(),
            "ENABLE_CPU_PINNING": False,
            "CPU_RUNTIME_CACHE_CAPACITY": MOST_KERNELS,
        }
        return self._core.compile_model(graph, "CPU", settings)


def _device_name(is_bfloat16: bool) -> str:
    """Name the processor, its precision and the library for people."""
    return f"CPU, {'bfloat16' if is_bfloat16 else 'float32'}, OpenVINO"


def _takes_pictures(graph: ov.Model) -> bool:
    """Tell whether a graph's input is a batch of pictures."""
    return len(graph.input().get_partial_shape()) == 4


def _trial_batches(graph: ov.Model, largest: tuple[int, ...]) -> Sequence[Rgb | Floats]:
    """Return small inputs for a graph's first calls: noise in the colours of H&E, or a row of zeros."""
    if not _takes_pictures(graph):
        return [np.zeros((1, *largest[1:]), np.float32)]
    random, given = np.random.default_rng(0), graph.input().get_partial_shape()
    shapes = [tuple(given.to_shape())] if given.is_static else [(1, px, px, 3) for px in _TRIAL_SIDES_PX]
    return [np.asarray(random.integers(*_TRIAL_COLOURS, shape), np.uint8) for shape in shapes]


def _is_near(found: Floats, expected: Floats) -> bool:
    """Tell whether two outputs differ by no more than rounding could explain."""
    return bool(np.abs(found - expected).mean() <= _MOST_RELATIVE_ERROR * np.abs(expected).mean())


@dataclass
class _Network:
    """This is a compiled graph that several threads may call at once, each with a request of its own."""

    runtime: OpenVinoRuntime
    compiled: ov.CompiledModel
    largest: tuple[int, ...]
    layers: Sequence[str]
    _idle: SimpleQueue[ov.InferRequest] = field(default_factory=SimpleQueue)

    def __call__(self, batch: Rgb | Floats) -> list[Floats]:
        """Return one array for each output, with the channels last."""
        try:
            request = self._idle.get_nowait()
        except Empty:
            request = self.compiled.create_infer_request()
        outputs = request.infer([np.ascontiguousarray(batch)], share_inputs=True).to_tuple()
        self._idle.put(request)
        return [np.moveaxis(output, 1, -1) if output.ndim == 4 else output for output in outputs]

    def free_activations(self) -> None:
        """Drop the requests and the memory of their activations. The network stays ready."""
        self._idle = SimpleQueue()
        self.compiled.release_memory()
        return_freed_memory()

    def release(self) -> None:
        """Drop the compiled graph. Only `with_weights` may follow."""
        del self.compiled, self._idle
        return_freed_memory()

    def with_weights(self, path: Path) -> Network:
        """Load another file's network, for the same layers and shapes."""
        return self.runtime.load(path, self.largest, self.layers)
