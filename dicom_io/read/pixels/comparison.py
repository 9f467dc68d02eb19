"""The comparison of pictures is in models/slide/comparison.py."""

from models.slide.comparison import COMPARED_UM, HasTiles, are_alike, contradict, lacks_tissue_of

__all__ = ["COMPARED_UM", "HasTiles", "are_alike", "contradict", "lacks_tissue_of"]
