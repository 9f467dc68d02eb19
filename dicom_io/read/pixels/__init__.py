"""Frames and tiles become the pixels of a level here, and the levels of several regions one picture."""
