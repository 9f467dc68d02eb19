"""This room reads slides: DICOM through wsidicom, and the scanners' own formats."""
