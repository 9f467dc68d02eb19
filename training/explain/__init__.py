"""Showing what a model responds to."""
