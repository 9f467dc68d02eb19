"""These are the product's exceptions. Their messages are written for the people who use it."""

from models.base.reasons import ReasonCode


class GleasonError(Exception):
    """The base of every expected failure."""


class NotAssessableError(GleasonError):
    """The slide cannot be assessed, for the reason that `code` and `detail` give."""

    def __init__(self, code: ReasonCode, detail: str) -> None:
        super().__init__(code, detail)
        self.code, self.detail, self.reason = code, detail, code.because(detail)

    def __str__(self) -> str:
        return self.reason.text


class BundleError(GleasonError):
    """A model bundle is missing, damaged or of an unknown format."""


class DataError(GleasonError):
    """A table, the data that it names or a training run's folder cannot be used as it is."""


class DeviceMemoryError(GleasonError):
    """A batch does not fit into the GPU's memory."""


class NoWorkersError(GleasonError):
    """No worker that is fit for the work has been there for a long while."""


def errno_of(error: BaseException | None) -> int | None:
    """Return the system's error number of an exception, or of the first one behind it that has one.

    Pydicom raises a new error with the text but not the number.
    """
    while error and not (isinstance(error, OSError) and error.errno):
        error = error.__cause__ or error.__context__
    return error.errno if isinstance(error, OSError) else None
