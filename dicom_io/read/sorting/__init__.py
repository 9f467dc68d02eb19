"""What else lies among the files that a user names: archives, media directories, labels and clutter."""
