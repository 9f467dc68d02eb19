"""Sets the product up as a DICOM application entity."""

from pynetdicom import AE

from dicom_io.services import (
    IMPLEMENTATION_CLASS_UID,
    IMPLEMENTATION_VERSION_NAME,
    LARGEST_PDU_BYTES,
    STALL_TIMEOUT_S,
)


def application_entity(ae_title: str) -> AE:
    """Return an application entity with the product's own names, PDU size and timeouts."""
    entity = AE(ae_title)
    entity.implementation_class_uid = IMPLEMENTATION_CLASS_UID
    entity.implementation_version_name = IMPLEMENTATION_VERSION_NAME
    entity.maximum_pdu_size = LARGEST_PDU_BYTES
    entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = STALL_TIMEOUT_S
    return entity
