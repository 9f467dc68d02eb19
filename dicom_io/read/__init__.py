"""Slides in: DICOM and the scanners' own formats."""
