"""Each of the product's processes sets up its libraries' switches and its log here, before all else."""

import atexit
import errno
import gc
import logging
import os
import sys
import traceback
import warnings
from typing import Any

from models.base.errors import errno_of

_LOG_FORMAT = "%(asctime)s %(levelname)s %(message)s"
_YOUNG_COLLECTIONS_PER_FULL = 100


def set_up_process() -> None:
    """Set the switches that the large libraries read as they load, and start the log.

    Warnings from the libraries that read slides are dropped, since they can quote a patient's name.
    """
    sys.setswitchinterval(0.0005)  # a thread that is back from a decoder would wait 5 ms for its turn
    # The libraries bring half a million objects that stay. Searching them all for garbage, six times during
    # the start and again at the exit, would take a third of a short core's time.
    gc.set_threshold(*gc.get_threshold()[:2], _YOUNG_COLLECTIONS_PER_FULL)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # its idle threads would spin beside the networks
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # TensorFlow leaves it off on older processors
    logging.basicConfig(format=_LOG_FORMAT, level=logging.WARNING)
    logging.getLogger("plugin").setLevel(logging.INFO)
    # These quote values from slides, names among them. Whatever matters is reported by the node itself.
    warnings.filterwarnings("ignore", module="pydicom|highdicom|tifffile")
    logging.getLogger().handlers[0].addFilter(
        lambda record: not record.name.startswith(("pydicom", "highdicom", "tifffile"))
    )
    logging.getLogger("tensorflow").addFilter(lambda record: record.levelno >= logging.ERROR)
    # A heartbeat that crosses the node's stop logs a traceback. The pool itself reports a lost scheduler.
    logging.getLogger("distributed.worker").addFilter(
        lambda record: record.msg != "Failed to communicate with scheduler during heartbeat."
    )


def kind_of(error: BaseException | None) -> str:
    """Return what a log may say of an error: its type, and the system's or SQLite's code for it."""
    kind = type(error).__name__
    if number := errno_of(error):
        return f"{kind}, errno {number} ({errno.errorcode.get(number, '?')}): {os.strerror(number)}"
    if code := getattr(getattr(error, "orig", error), "sqlite_errorname", None):
        return f"{kind}, {code}"
    return kind


def keep_values_out_of_logs() -> None:
    """Log exceptions by their kind and place alone, since their text may quote a patient's name."""

    class Formatter(logging.Formatter):
        def formatException(self, ei: Any) -> str:  # noqa: N802
            return "".join(traceback.format_tb(ei[2])) + f"{kind_of(ei[1])} (text withheld)"

    logging.getLogger().handlers[0].setFormatter(Formatter(_LOG_FORMAT))
    logging.getLogger("pynetdicom").setLevel(logging.CRITICAL)  # it logs exceptions as text
