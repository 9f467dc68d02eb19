"""The files that a user names are sorted here: slides, archives, media directories, labels and clutter."""
