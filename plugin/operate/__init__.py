"""This room looks after a node: its health, checks, backups, retention and the demo."""
