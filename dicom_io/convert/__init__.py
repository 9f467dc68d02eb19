"""This room gives a slide's pixels in another form: as DICOM, or as tiles for a browser."""
