"""These are the formats that OpenSlide does not read. Each is a module with a line in formats.py."""
