"""Streams the parts of a multipart/related body into files."""

from collections.abc import Callable, Iterable, Iterator
from email.message import Message
from typing import Protocol, TypeVar

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError

from models.base.errors import GleasonError

CHUNK_BYTES = 2**20


class MultipartError(GleasonError):
    """The body is not whole, or is not multipart."""


class _Writable(Protocol):
    """A file that a part can be written into."""

    def write(self, data: bytes, /) -> int: ...


_File = TypeVar("_File", bound=_Writable)


def media_type(content_type: str) -> tuple[str, dict[str, str]]:
    """Return a Content-Type's media type and its parameters.

    Werkzeug would cut an unquoted type=application/dicom short at the slash.
    """
    header = Message()
    header["Content-Type"] = content_type
    return header.get_content_type(), {name: str(value) for name, value in header.get_params([])[1:]}


def split_parts(content_type: str, chunks: Iterable[bytes], new_file: Callable[[], _File]) -> Iterator[_File]:
    """Write each part into a file from `new_file`, and yield that once the part has ended.

    A body that is damaged or cut short raises MultipartError, and its unfinished part is never yielded.
    """
    kind, options = media_type(content_type)
    if kind != "multipart/related" or not options.get("boundary"):
        raise MultipartError("the body must be multipart/related, with a boundary")
    current: list[_File] = []
    finished: list[_File] = []
    ended: list[bool] = []

    def write(data: bytes, start: int, end: int) -> None:
        current[0].write(data[start:end])

    try:
        parser = MultipartParser(
            options["boundary"],
            {
                "on_headers_finished": lambda: current.append(new_file()),
                "on_part_data": write,
                "on_part_end": lambda: finished.append(current.pop()),
                "on_end": lambda: ended.append(True),
            },
        )
        for chunk in chunks:
            parser.write(chunk)
            while finished:
                yield finished.pop(0)
    except FormParserError as error:
        raise MultipartError(f"the multipart body is damaged: {error}") from error
    if not ended:
        raise MultipartError("the multipart body is cut short")
