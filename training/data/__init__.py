"""Labelled tissue and tables of grades, as labs keep them."""
