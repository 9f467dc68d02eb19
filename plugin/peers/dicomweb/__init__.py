"""The DICOM web services, as their user."""
