"""This room keeps cases in the job store: it files slides into them, and holds their status and changes."""
