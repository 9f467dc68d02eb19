"""This room serves the JSON API for an LIS, under /api/v1."""
