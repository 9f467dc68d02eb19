"""The product's exceptions. Their messages are written for the people who use it."""


class GleasonError(Exception):
    """Base of every expected failure."""


class NotAssessableError(GleasonError):
    """The slide cannot be judged. The message becomes the result's reason."""


class BundleError(GleasonError):
    """A model bundle is missing, damaged or of an unknown format."""


class DeviceMemoryError(GleasonError):
    """A batch does not fit into the GPU's memory."""


class NoWorkersError(GleasonError):
    """No worker that is fit for the work has been there for a long while."""
