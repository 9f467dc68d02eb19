"""This module keeps a long-running process from growing."""

import ctypes


def return_freed_memory() -> None:
    """Hand freed memory back to the system. glibc would keep it, in the arenas of threads that have ended."""
    ctypes.CDLL(None).malloc_trim(0)
