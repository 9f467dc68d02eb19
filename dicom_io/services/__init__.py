"""Holds the numbers of the network services, which the conformance statement quotes, and their library."""

from enum import IntEnum

from pydicom.uid import UID

from models.base.release import VERSION

IMPLEMENTATION_CLASS_UID = UID("2.25.236596290358477377070655446900866397014")  # from a UUID: PS3.5 B.2
IMPLEMENTATION_VERSION_NAME = f"GLEASON_{VERSION}"[:16]
VERIFICATION, STORAGE_COMMITMENT = UID("1.2.840.10008.1.1"), UID("1.2.840.10008.1.20.1")
STORAGE_COMMITMENT_INSTANCE = UID("1.2.840.10008.1.20.1.1")
STUDY_ROOT_FIND = UID("1.2.840.10008.5.1.4.1.2.2.1")
STUDY_ROOT_MOVE = UID("1.2.840.10008.5.1.4.1.2.2.2")
STUDY_ROOT_GET = UID("1.2.840.10008.5.1.4.1.2.2.3")
LARGEST_PDU_BYTES = 2**20
MOST_ASSOCIATIONS = 32
IDLE_TIMEOUT_S = 300
STALL_TIMEOUT_S = 30  # before the first PDU, and in the middle of any
EVICTION_SILENCE_S = 10  # after it, an association gives way when all places are taken


class StoreStatus(IntEnum):
    """A status for a received instance, from PS3.4 table B.2-1, PS3.7 annex C and PS3.18 annex I."""

    SUCCESS = 0
    SOP_CLASS_NOT_SUPPORTED = 0x0122
    OUT_OF_RESOURCES = 0xA700
    DOES_NOT_MATCH = 0xA900
    CANNOT_UNDERSTAND = 0xC000
    SYNTAX_NOT_SUPPORTED = 0xC122


STATUS_MEANINGS = {
    StoreStatus.SUCCESS: "It is flushed to disk with its job, or the settings discard its kind",
    StoreStatus.SOP_CLASS_NOT_SUPPORTED: "The request is not for a whole-slide image",
    StoreStatus.OUT_OF_RESOURCES: "The disk is low or cannot be written; send it again later",
    StoreStatus.DOES_NOT_MATCH: "The data set is no whole-slide image, or not of the study in the URL",
    StoreStatus.CANNOT_UNDERSTAND: (
        "The header cannot be read, or lacks a study, series or instance UID; or it is a cut-short copy"
    ),
    StoreStatus.SYNTAX_NOT_SUPPORTED: "By STOW-RS: a transfer syntax that is not in the table",
}
