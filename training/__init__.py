"""This package turns labelled tissue into a model bundle, and evaluates it.

It is private; see docs/interface.md.
"""
