"""Walks a Keras network layer by layer. Every use of Keras's private parts stands here."""

from collections.abc import Callable
from typing import Any

import keras

Visit = Callable[..., Any]  # takes a layer and its arguments, and gives its output


def walk(model: keras.Model, inputs: Any, visit: Visit) -> Any:
    """Run a functional model with `visit` in place of each layer. Models within it are opened too."""

    def call(layer: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(layer, keras.Model):
            return walk(layer, arguments[0], visit)
        return visit(layer, *arguments, **options)

    # clone_model() is the public way in, but it takes neither real tensors nor ones from another graph.
    return model._run_through_graph(inputs, operation_fn=lambda layer: layer, call_fn=call)


def is_mean(step: Any) -> bool:
    """Tell whether a step of a network averages over the whole picture.

    The class of the operation that keras.ops.mean() adds to a network has no public name.
    """
    return isinstance(step, keras.layers.GlobalAveragePooling2D) or type(step).__name__ == "Mean"
