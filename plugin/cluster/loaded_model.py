"""These names have moved to models.model."""

from models.model import OWN_MODEL_VARIABLE, load_model, using_model

__all__ = ["OWN_MODEL_VARIABLE", "load_model", "using_model"]
