"""A case's documents: its summary as a Structured Report, and its one-page report as PDF."""
