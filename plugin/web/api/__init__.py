"""The JSON API for an LIS, under /api/v1."""
