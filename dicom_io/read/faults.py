"""A damaged slide is told here from a fault of the machine, such as a missing file or an I/O error."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from models.base.errors import NotAssessableError, errno_of
from models.base.reasons import ReasonCode

_BAD_OFFSET = errno.EINVAL, errno.EOVERFLOW  # from a seek to where a damaged file points


def raise_machine_fault(error: BaseException) -> None:
    """Raise the fault of the machine that lies behind this error, if there is one."""
    if isinstance(error, MemoryError):
        raise error
    if (number := errno_of(error)) and number not in _BAD_OFFSET:
        raise OSError(number, os.strerror(number), getattr(error, "filename", None)) from error


def unreadable(detail: str) -> NotAssessableError:
    """Return the error for a file that is damaged in the way that `detail` says."""
    return NotAssessableError(ReasonCode.UNREADABLE, detail)


@contextmanager
def unreadable_on_failure(
    cause: str = "the pixel data is damaged or in an unsupported form",
) -> Iterator[None]:
    """Report whatever a parser or decoder raises as damage with this cause, unless the machine failed."""
    try:
        yield
    except NotAssessableError:
        raise
    except Exception as error:  # the parsers and decoders have no common base exception
        raise_machine_fault(error)
        raise unreadable(f"{cause} ({error})") from error
