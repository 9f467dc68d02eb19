"""A recipe with the changes that `train` was asked for, checked before any time is spent on it."""

from importlib.util import find_spec
from pathlib import Path

from models.networks.recipe import RECIPES, Recipe
from training.data.labels import TrainingError


def chosen_recipe(name: str, backbone: str | None, weights: str | None, **sizes: int | None) -> Recipe:
    """What is None stays the recipe's."""
    if weights if name == "fast" else backbone:
        raise TrainingError("--trunk belongs to the fast recipe, and --weights to the paper's")
    if weights not in (None, "imagenet", "random") and not Path(weights).is_file():
        raise TrainingError(f"there is no file {weights}")
    if name == "fast" and not find_spec("keras_hub"):
        raise TrainingError("this command needs more libraries: install gleason-node with its [train] extra")
    changes = {"first_weights": backbone or weights, **sizes}
    return RECIPES[name].model_copy(update={key: value for key, value in changes.items() if value})
