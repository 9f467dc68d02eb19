"""Step 4: the detection ensemble and the pattern ensemble, whichever recipe made them."""

from pathlib import Path

from models.networks.recipe import Recipe
from models.networks.runtime import Runtime
from models.networks.separate_networks import SeparateNetworks
from models.networks.shared_backbone import SharedBackbone

Ensembles = SharedBackbone | SeparateNetworks


def load_ensembles(folder: Path, recipe: Recipe, runtime: Runtime) -> Ensembles:
    """`score` gives the patches, and what each member says of them."""
    return (SharedBackbone if recipe.shared_trunk else SeparateNetworks)(folder, recipe, runtime)
