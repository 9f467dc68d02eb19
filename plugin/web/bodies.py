"""A request's body is read only as far as its route allows, and a refused one is not read at all."""

import io
import re
from typing import Any

from flask import Response, abort, request

# With this key in its WSGI environment, the server throws all of an unread body away before it hangs up.
DISCARD_WHOLE_BODY = "gleason.discard_whole_body"
_LONGEST_LINE_BYTES, _MOST_TRAILERS = 4096, 100


class ChunkedBody(io.RawIOBase):
    """A body in HTTP's chunked coding, read piece by piece.

    Cheroot's own reader takes each chunk into memory whole, however large its sender says it is.
    """

    def __init__(self, connection: Any) -> None:
        self._connection, self._left_bytes = connection, 0
        self.is_at_end = False

    def readable(self) -> bool:
        """Tell `io` that this is a stream to read."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Read from the present chunk. Raises ValueError if the coding is faulty or breaks off."""
        if not self._left_bytes and not self.is_at_end:
            self._begin_chunk()
        if self.is_at_end or not len(buffer):
            return 0
        if not (piece := self._connection.read(min(len(buffer), self._left_bytes))):
            raise ValueError("the body breaks off within a chunk")
        buffer[: len(piece)] = piece
        self._left_bytes -= len(piece)
        if not self._left_bytes and self._line():
            raise ValueError("a chunk is longer than it says")
        return len(piece)

    def _begin_chunk(self) -> None:
        """Read a chunk's size and, after the last chunk, the trailing headers."""
        if not (size := re.fullmatch(rb"([0-9A-Fa-f]+)\s*(;.*)?", self._line())):
            raise ValueError("a chunk has no size")
        self._left_bytes = int(size[1], 16)
        if not self._left_bytes:
            if all(self._line() for _ in range(_MOST_TRAILERS)):
                raise ValueError("the body has too many trailing headers")
            self.is_at_end = True

    def _line(self) -> bytes:
        """Read one line of the coding, and return it without its end."""
        if not (line := bytes(self._connection.readline(_LONGEST_LINE_BYTES))).endswith(b"\n"):
            raise ValueError("a line of the chunked coding is too long, or breaks off")
        return line.strip()


def limit_body(largest_bytes: int) -> None:
    """Read the request's body, or answer 413 as soon as it is known to be larger than this."""
    # Werkzeug cuts a chunked body off at its limit in silence, so one more byte shows that it went on.
    request.max_content_length = largest_bytes + 1
    if (request.content_length or 0) > largest_bytes or len(request.get_data()) > largest_bytes:
        abort(413, f"A request here may hold {largest_bytes // 1024:,} KiB at most. Nothing was changed.")
    if len(request.get_data()) < (request.content_length or 0):
        abort(400, "The request broke off before its end. Nothing was changed.")


def let_sender_finish(response: Response) -> None:
    """Have the rest of a refused slide thrown away, unless its sender is a stranger.

    Many senders read no answer before they have sent all, and some give their password only when asked.
    """
    is_asked_for_password = "WWW-Authenticate" in response.headers and "Authorization" not in request.headers
    if is_asked_for_password or response.status_code not in (401, 403, 404):
        request.environ[DISCARD_WHOLE_BODY] = True
