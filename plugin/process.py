"""What each of the product's processes sets up before it loads the large libraries."""

import logging
import os
import warnings


def set_up_process() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # TensorFlow leaves it off on older processors
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("plugin").setLevel(logging.INFO)
    # These quote values from slides, names among them. Whatever matters is reported by the node itself.
    for library in ("pydicom", "highdicom", "wsidicom"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module=library)
    logging.getLogger("tensorflow").addFilter(lambda record: record.levelno >= logging.ERROR)
