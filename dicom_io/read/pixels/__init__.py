"""From tiles and frames to the pixels of a level, and from levels to what is judged as one picture."""
