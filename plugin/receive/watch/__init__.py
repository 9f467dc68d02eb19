"""Watching a PACS for slides, and fetching them."""
