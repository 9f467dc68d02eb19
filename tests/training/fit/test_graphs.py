"""These fail when Keras changes the private parts that graphs.py uses."""

import keras
import numpy as np
from keras import layers

from training.fit.networks.graphs import is_mean, walk


def test_each_layer_is_visited_in_order_and_replaced_also_in_a_nested_model():
    inner = keras.Input((2,))
    nested = keras.Model(inner, layers.Rescaling(3, name="triple")(inner))
    outer = keras.Input((2,))
    model = keras.Model(outer, layers.Add(name="add")([nested(outer), outer]))
    visited = []

    def visit(layer, inputs, **options):
        visited.append(layer.name)
        return layer(inputs, **options) + 1

    assert np.asarray(walk(model, keras.ops.ones((1, 2)), visit)).tolist() == [[6, 6]]
    assert visited == ["triple", "add"]


def test_a_mean_is_known_as_a_layer_and_as_an_operation():
    pixels = keras.Input((4, 4, 3))
    means = layers.GlobalAveragePooling2D()(pixels) + keras.ops.mean(pixels, axis=(1, 2))
    operations = keras.Model(pixels, means).operations
    assert [is_mean(operation) for operation in operations] == [False, True, True, False]
