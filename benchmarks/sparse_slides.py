"""This has moved to tests.wide_slide."""

from tests.wide_slide import wide_slide

__all__ = ["wide_slide"]
