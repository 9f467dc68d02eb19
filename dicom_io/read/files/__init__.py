"""The formats that OpenSlide does not read, each a module with a line in formats.py."""
