"""Checks what `train` and `calibrate` were asked for, before any time is spent on it."""

from importlib.util import find_spec
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from models.base.errors import DataError
from models.bundle import STARTER_BUNDLE, Bundle, BundleName
from models.networks.recipe import RECIPES, Recipe

# By recipe: the optional extra that it needs, and the modules that tell whether that is installed.
_EXTRAS = {"fast": ("train", ["keras_hub"]), "encoder": ("encoder", ["torch", "huggingface_hub"])}


def chosen_recipe(
    name: str, backbone: str | None, weights: str | None, encoder: str | None = None, **sizes: int | None
) -> Recipe:
    """Return a recipe with the changes that the options ask for. What is None stays the recipe's.

    Raises DataError for options that do not go together, or if the recipe's extra is not installed.
    """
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


def old_model(name: str, **asked: object) -> Bundle:
    """Open the bundle that `--from` names. `asked` are options that may only repeat its own shape."""
    bundle = Bundle.open(STARTER_BUNDLE if name == "starter" else Path(name))
    recipe = bundle.manifest.recipe
    has = {"recipe": recipe.name, "members": recipe.members}
    for option, value in asked.items():
        if value is not None and value != (fixed := has.get(option, recipe.first_weights)):
            raise DataError(f"--from keeps the old model's {option}, which is {fixed}; leave out --{option}")
    return bundle


def check_new_bundle(out: Path, name: str) -> None:
    """Raise DataError unless the folder is free for a new bundle, and the name is one that it may have."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise DataError(f"{out} exists already, and a model is never overwritten; name another folder")
    try:
        TypeAdapter(BundleName).validate_python(name)
    except ValidationError:
        raise DataError(
            f"a name has up to 32 ASCII letters, digits, dots or dashes, unlike {name!r}"
        ) from None
