"""Addressing results to their destinations, and sending them until they are taken."""
