"""Gives the SOP Class of each kind of object. It stands apart so that reading settings needs no pydicom."""

from pydicom import uid

from dicom_io.write.kinds import Kind

SOP_CLASSES = {
    Kind.HEAT_MAPS: uid.SegmentationStorage,
    Kind.REPORT: uid.ComprehensiveSRStorage,
    Kind.REGIONS: uid.Comprehensive3DSRStorage,
    Kind.OUTLINES: uid.MicroscopyBulkSimpleAnnotationsStorage,
    Kind.PICTURE: uid.SecondaryCaptureImageStorage,
    Kind.CASE_SUMMARY: uid.ComprehensiveSRStorage,
    Kind.CASE_REPORT: uid.EncapsulatedPDFStorage,
    Kind.IMAGE: uid.VLWholeSlideMicroscopyImageStorage,
}
