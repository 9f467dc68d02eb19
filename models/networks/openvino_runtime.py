"""Runs networks on the processor, in bfloat16 where it has instructions for that."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Semaphore

import numpy as np

from models.base.arrays import Floats, Rgb
from models.base.memory import return_freed_memory
from models.networks.graphs.bfloat16 import for_bfloat16
from models.networks.graphs.first_format import UnknownLayerError
from models.networks.graphs.library import MOST_KERNELS, ov
from models.networks.graphs.margins import region_side_px, without_margin
from models.networks.graphs.reading import read_graph
from models.networks.graphs.residual_layers import ResidualLayers, split_after_stem
from models.networks.interface import LAST_LAYER, Network, Precision, processor_cores
from models.networks.processor import Processor

_logger = logging.getLogger(__name__)

_TRIAL_SIDES_PX = 97, 128  # odd and even after every halving; Inception needs 75
_TRIAL_COLOURS = (170, 90, 160), (230, 150, 220)  # like H&E, since an int8 graph expects nothing else
_MOST_RELATIVE_ERROR = 0.15  # with the starter, bfloat16 gives 0.01 and int8 0.05


class OpenVinoRuntime:
    def __init__(self, precision: Precision = Precision.AUTO, emulates_bfloat16: bool = False) -> None:
        """To check bfloat16 on a processor that lacks it, OpenVINO can emulate it with AVX-512."""
        processor = Processor.here()
        self._core = ov.Core()
        has_bfloat16 = "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        has_bfloat16 |= emulates_bfloat16 and processor.has_avx512
        self._is_bfloat16 = has_bfloat16 and precision == Precision.AUTO
        self._has_passed_trial = False
        self.allows_int8 = processor.gains_by_int8 and precision == Precision.AUTO and not emulates_bfloat16
        self.allows_winograd = processor.gains_by_winograd
        self.threads = processor.streams
        self.regions_at_once = self.threads  # in float32, where each takes 180 MB; fewer share the cores
        self.device = _device(self._is_bfloat16)

    def load(
        self, path: Path, largest: tuple[int, ...], layers: Sequence[str] = (LAST_LAYER,), margin: int = 0
    ) -> Network:
        try:
            graph = read_graph(path, layers)
        except UnknownLayerError as error:
            from models.networks.keras_runtime import KerasRuntime  # noqa: PLC0415 - it takes 9 s and 600 MB

            _logger.warning(
                "%s has no graph and a layer (%s) for Keras alone, which is slower", path.name, error
            )
            self.device = (runtime := KerasRuntime()).device
            return runtime.load(path, largest, layers)
        if not self._is_bfloat16 or len(largest) != 4:
            graph = without_margin(graph, margin)
            # On a few patches at a time, Winograd's method saves nothing.
            parts = split_after_stem(graph) if margin and self.allows_winograd else None
            graph, finish = parts or (graph, None)
            streams = self.regions_at_once if margin and not finish else self.threads
            compiled = self._compile(graph, "f32", streams)
            exact = _Network(self, compiled, largest, layers, finish, Semaphore(streams))
            # This sets up the bindings' statics, which deadlock if two threads make the first call.
            exact.infer(_trial_batches(graph, largest, margin)[0])
            return exact
        exact = _Network(self, self._compile(graph, "f32"), largest, layers)
        if fast := self._tried(for_bfloat16(graph), "bf16", exact, largest, layers):
            self._has_passed_trial = True
            return fast
        _logger.warning("%s gives wrong numbers in bfloat16 here, or none, so it runs in float32", path.name)
        if not self._has_passed_trial:
            self._is_bfloat16, self.device = False, _device(False)
        return exact

    def load_int8(
        self, graph: ov.Model, exact: Network, largest: tuple[int, ...], margin: int
    ) -> Network | None:
        """None if it does not give the exact network's last output on this processor."""
        return self._tried(without_margin(graph, margin), "f32", exact, largest, [LAST_LAYER], margin)

    def _tried(
        self,
        graph: ov.Model,
        precision: str,
        exact: Network,
        largest: tuple[int, ...],
        layers: Sequence[str],
        margin: int = 0,
    ) -> Network | None:
        """Some of OpenVINO's kernels give wrong numbers and no error."""
        trials = _trial_batches(graph, largest, margin)
        inner = (slice(None), *[slice(margin, -margin)] * 2) if margin else ()
        expected = [output[inner] for batch in trials for output in exact(batch)[-len(layers) :]]
        try:
            fast = _Network(self, self._compile(graph, precision), largest, layers)
            found = [output[inner] for batch in trials for output in fast(batch)]
        except RuntimeError:  # it offers bfloat16 even where ONEDNN_MAX_CPU_ISA rules that out
            return None
        return fast if all(map(_is_near, found, expected)) else None

    def _compile(self, graph: ov.Model, precision: str, streams: int | None = None) -> ov.CompiledModel:
        settings = {
            "INFERENCE_PRECISION_HINT": precision,  # left to itself, OpenVINO would choose float16 on ARM
            "NUM_STREAMS": streams or self.threads,
            "INFERENCE_NUM_THREADS": processor_cores(),
            "ENABLE_CPU_PINNING": False,
            "CPU_RUNTIME_CACHE_CAPACITY": MOST_KERNELS,
        }
        return self._core.compile_model(graph, "CPU", settings)


def _device(is_bfloat16: bool) -> str:
    return f"CPU, {'bfloat16' if is_bfloat16 else 'float32'}, OpenVINO"


def _trial_batches(graph: ov.Model, largest: tuple[int, ...], margin: int) -> Sequence[Rgb | Floats]:
    if len(largest) != 4:
        return [np.zeros((1, *largest[1:]), np.float32)]
    random = np.random.default_rng(0)
    shape = graph.input().get_partial_shape()
    sides_px = [region_side_px(2 * margin + inner) for inner in (2, 3)] if margin else _TRIAL_SIDES_PX
    shapes = [tuple(shape.to_shape())] if shape.is_static else [(1, side, side, 3) for side in sides_px]
    return [np.asarray(random.integers(*_TRIAL_COLOURS, shape), np.uint8) for shape in shapes]


def _is_near(found: Floats, expected: Floats) -> bool:
    return bool(np.abs(found - expected).mean() <= _MOST_RELATIVE_ERROR * np.abs(expected).mean())


@dataclass
class _Network:
    runtime: OpenVinoRuntime
    compiled: ov.CompiledModel
    largest: tuple[int, ...]
    layers: Sequence[str]
    finish: ResidualLayers | None = None  # the layers that OpenVINO does not run
    turn: AbstractContextManager[object] = field(default_factory=nullcontext)
    _idle: SimpleQueue[ov.InferRequest] = field(default_factory=SimpleQueue)

    def __call__(self, batch: Rgb | Floats) -> list[Floats]:
        if self.finish:
            return [self.finish.after(lambda strip: self.infer(strip)[0], batch)]
        return self.infer(batch)

    def infer(self, batch: Rgb | Floats) -> list[Floats]:
        with self.turn:
            try:
                request = self._idle.get_nowait()
            except Empty:
                request = self.compiled.create_infer_request()
            outputs = list(request.infer([np.ascontiguousarray(batch)], share_inputs=True).to_tuple())
            self._idle.put(request)
        return outputs

    def rest(self) -> None:
        self._idle = SimpleQueue()
        self.compiled.release_memory()
        return_freed_memory()

    def release(self) -> None:
        del self.compiled, self._idle, self.finish
        return_freed_memory()

    def with_weights(self, path: Path) -> Network:
        return self.runtime.load(path, self.largest, self.layers)
