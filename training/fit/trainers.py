"""The registry of the ways to train. Another encoder is a module in encoder/, and its line in `TRAINERS`."""

from models.base.errors import DataError
from models.networks.recipe import Recipe
from training.fit.encoder.fine_tuned import FineTunedBackbone
from training.fit.encoder.pretrained import PretrainedEncoder
from training.fit.paper import PaperTrainer
from training.fit.trainer import Trainer

# The first that accepts a recipe trains it, so a new one goes on top.
TRAINERS: list[Trainer] = [
    PretrainedEncoder(),
    FineTunedBackbone(),
    PaperTrainer(),
]


def trainer_for(recipe: Recipe) -> Trainer:
    """Return the trainer that makes, or adapts, the networks of a recipe."""
    for trainer in TRAINERS:
        if trainer.accepts(recipe):
            return trainer
    raise DataError(f"this release cannot train the recipe {recipe.name}")
