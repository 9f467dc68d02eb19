"""This room holds the commands. Each parses its options, calls one other room, and prints."""

from plugin.cli.app import main

__all__ = ["main"]  # installed scripts start here
