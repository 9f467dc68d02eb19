"""The commands: each parses its options, calls one other room, and prints."""
