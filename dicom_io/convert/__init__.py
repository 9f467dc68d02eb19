"""A slide's pixels in another form: as DICOM, or as tiles for a browser."""
