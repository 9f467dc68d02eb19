"""A recipe with the changes that `train` was asked for, checked before any time is spent on it."""

from importlib.util import find_spec
from pathlib import Path

from models.base.errors import DataError
from models.networks.recipe import RECIPES, Recipe

# By recipe: the optional extra that it needs, and the modules that tell whether that is installed.
_EXTRAS = {"fast": ("train", ["keras_hub"]), "encoder": ("encoder", ["torch", "huggingface_hub"])}


def chosen_recipe(
    name: str, backbone: str | None, weights: str | None, encoder: str | None = None, **sizes: int | None
) -> Recipe:
    """What is None stays the recipe's."""
    if (weights and name != "paper") or (backbone and name == "paper"):
        raise DataError("--trunk belongs to the fast recipe, and --weights to the paper's")
    if encoder and name != "encoder":
        raise DataError("--encoder belongs to the encoder recipe: add --recipe encoder")
    if encoder and backbone and encoder != backbone:
        raise DataError("--encoder and --trunk name two encoders; give one")
    is_named = not weights or weights in ("imagenet", "random") or weights.startswith(("timm/", "hf://"))
    if weights and not is_named and not Path(weights).exists():
        raise DataError(f"there is no file {weights}")
    extra, modules = _EXTRAS.get(name, ("", []))
    if missing := [module for module in modules if not find_spec(module)]:
        raise DataError(
            f"this command needs more libraries ({missing[0]}): install gleason-node with its [{extra}] extra"
        )
    given = {"first_weights": encoder or backbone or weights, **sizes}
    changes: dict[str, object] = {key: value for key, value in given.items() if value}
    if "steps" in changes:
        changes["passes"] = 0
    return RECIPES[name].model_copy(update=changes)
