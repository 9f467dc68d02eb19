"""Reads a connection's PDUs fast enough for slides, in place of two of pynetdicom's own methods."""

from pynetdicom import evt
from pynetdicom.pdu import P_DATA_TF, PDU

from dicom_io.services import LARGEST_PDU_BYTES

_DATA_PDU_TYPE, _DATA_PDU_EVENT = 0x04, "Evt10"  # PS3.8 tables 9-22 and 9-10


def read_in_large_pieces(event: evt.Event) -> None:
    """pynetdicom reads 4 kB at a time."""
    transport = event.assoc.dul.socket
    assert transport is not None

    def read(count: int) -> bytearray:
        received = bytearray()
        while len(received) < count and transport.socket:
            if not (piece := transport.socket.recv(min(count - len(received), LARGEST_PDU_BYTES))):
                break
            received += piece
        return received

    transport.recv = read  # type: ignore[method-assign, assignment]


def decode_without_copies(event: evt.Event) -> None:
    """pynetdicom copies each piece of data four times. EVT_DATA_RECV and EVT_PDU_RECV no longer see data."""
    decode_other = event.assoc.dul._decode_pdu

    def decode(received: bytearray) -> tuple[PDU, str]:
        if received[0] != _DATA_PDU_TYPE:
            return decode_other(received)
        pdu = P_DATA_TF()
        pdu.decode(memoryview(received))  # type: ignore[arg-type]
        return pdu, _DATA_PDU_EVENT

    event.assoc.dul._decode_pdu = decode  # type: ignore[method-assign, assignment]
