"""This module writes a trained network's OpenVINO graph beside its Keras file, through Keras's exporter."""

import logging
import tempfile
from pathlib import Path

import keras
import numpy as np

from models.base.files import DRAFT_PREFIX, new_file
from models.networks.embeddings import FINE_LAYER
from models.networks.interface import LAST_LAYER, graph_files
from models.networks.keras_runtime import load_model, with_outputs
from models.networks.openvino_library import ov
from models.networks.separate_networks import DEEP_LAYER

_logger = logging.getLogger(__name__)

_TRIAL_SIDE_PX = 97  # Inception needs 75
_MOST_RELATIVE_ERROR = 0.01  # a GPU rounds Keras's products to 10 bits


def export_graph(path: Path) -> None:
    """Write the OpenVINO graph of a Keras file beside it.

    A network that OpenVINO cannot run, or runs otherwise than Keras, gets a warning and no graph.
    """
    whole = load_model(path)
    embedded = [layer.name for layer in whole.layers if layer.name in (FINE_LAYER, DEEP_LAYER)]
    names = [LAST_LAYER, *embedded]
    model = with_outputs(whole, names)
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=path.parent) as scratch:
        try:
            graph = _exported(model, Path(scratch, "graph.xml"))
        except Exception as error:  # noqa: BLE001  (the converter's exceptions have no common base)
            _logger.warning("%s gets no OpenVINO graph: %s", path.name, error)
            return
        for output, name in zip(graph.outputs, names, strict=True):
            output.get_tensor().add_names({name})
        structure, weights = graph_files(path)
        with new_file(structure) as draft:  # it appears last, and so says that both files are whole
            ov.save_model(graph, draft, compress_to_fp16=False)
            draft.with_name(weights.name).replace(weights)


def _exported(model: keras.Model, path: Path) -> ov.Model:
    """Convert a model by way of a scratch file. Raise ValueError unless it gives Keras's numbers."""
    shape = [size or _TRIAL_SIDE_PX for size in model.inputs[0].shape[1:]]
    batch = np.random.default_rng(0).uniform(0, 255 if len(shape) == 3 else 1, (2, *shape)).astype(np.float32)
    expected = [keras.ops.convert_to_numpy(output) for output in keras.tree.flatten(model(batch))]
    model.export(str(path), format="openvino", verbose=False)
    core = ov.Core()
    whole = core.read_model(path)
    # After the real outputs, the exporter adds one for each swish activation.
    graph = ov.Model(whole.get_results()[: len(expected)], whole.get_parameters())
    found = core.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(batch).to_tuple()
    for from_graph, from_keras in zip(found, expected, strict=True):
        if not np.abs(from_graph - from_keras).mean() <= _MOST_RELATIVE_ERROR * np.abs(from_keras).mean():
            raise ValueError("it gives other numbers than Keras")
    return graph
