"""A user's role says what they may do on the pages."""

from enum import StrEnum


class Role(StrEnum):
    """A viewer reads, grades and corrects cases. An admin also runs the node."""

    ADMIN = "admin"
    VIEWER = "viewer"
