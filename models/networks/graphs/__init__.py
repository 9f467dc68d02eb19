"""This package holds the one import of OpenVINO."""
