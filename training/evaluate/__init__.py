"""Comparing a model with pathologists, and calibrating it to a site."""
