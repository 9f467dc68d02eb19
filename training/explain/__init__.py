"""This room shows what a model responds to."""
