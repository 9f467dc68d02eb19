"""What `analyze` writes for people and other programs, beside the DICOM objects."""
