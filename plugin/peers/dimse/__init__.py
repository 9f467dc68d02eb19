"""The services of the DICOM upper layer, with pynetdicom."""
