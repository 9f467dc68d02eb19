"""Talking to other systems, by DIMSE or by DICOMweb."""
