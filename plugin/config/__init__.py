"""This room holds the settings, and the set-up of a process."""
