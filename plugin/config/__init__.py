"""The settings, and the set-up of a process."""
