"""Checks that warn of a slide or withhold its grade."""
