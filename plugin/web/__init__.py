"""This room serves the pages, the API, STOW-RS and monitoring."""
