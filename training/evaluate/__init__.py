"""This room compares a model with pathologists, and calibrates it to a site."""
