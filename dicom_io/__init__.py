"""Slides in, heat maps and reports out. Private; see docs/interface.md."""
