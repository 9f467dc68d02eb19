"""This module finds NVIDIA cards, prepares their libraries, and explains why a card is not used."""

import ctypes
import hashlib
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

_DRIVER = "libcuda.so.1"
# TensorFlow leaves the card alone unless it can open all of these. Each with the folder of its wheel.
_LIBRARIES = {
    "libcudart.so.12": "cuda_runtime",
    "libcublasLt.so.12": "cublas",
    "libcublas.so.12": "cublas",
    "libcufft.so.11": "cufft",
    "libcusparse.so.12": "cusparse",
    "libcusolver.so.11": "cusolver",
    "libcudnn.so.9": "cudnn",
}
_SMALL_CARD_MIB = 8192
PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA_VENDOR, _DISPLAY_CLASS = "0x10de", "0x03"


def visible_cards() -> list[str]:
    """List the cards that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [card for card in map(str.strip, chosen.split(",")) if card not in ("", "-1")]
    answer = _ask_driver()
    return answer.stdout.split() if answer and not answer.returncode else []


def card_memory_bytes() -> int:
    """Return the memory of the smallest visible card, or that of a small card if the driver does not say."""
    answer, cards = _ask_driver("index,uuid,memory.total"), visible_cards()
    rows = [line.split(", ") for line in answer.stdout.splitlines()] if answer else []
    sizes_mib = [
        int(row[2])
        for row in rows
        if row[-1].isdigit() and any(card == row[0] or row[1].startswith(card) for card in cards)
    ]
    return min(sizes_mib, default=_SMALL_CARD_MIB) * 2**20


@contextmanager
def cards_hidden() -> Iterator[None]:
    """Have the models that are loaded meanwhile run on the processor, without a look at any card."""
    before = os.environ.get("CUDA_VISIBLE_DEVICES")
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    try:
        yield
    finally:
        if before is None:
            del os.environ["CUDA_VISIBLE_DEVICES"]
        else:
            os.environ["CUDA_VISIBLE_DEVICES"] = before


def are_cards_hidden() -> bool:
    """Tell whether CUDA_VISIBLE_DEVICES is set so that no card may be used."""
    return "CUDA_VISIBLE_DEVICES" in os.environ and not visible_cards()


def prepare_cuda() -> None:
    """Load CUDA's libraries, and set their switches for memory, precision and compiled code.

    Call it before the first tensor is made, when a backend looks for cards once and for all.
    """
    # Otherwise the first process takes nearly all of a card's memory, and a second one fails.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # Otherwise cuDNN and cuBLAS round float32 to 10 bits, on Ampere cards and later.
    os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")
    _keep_compiled_code()
    _load_libraries()


def _keep_compiled_code() -> None:
    """Have XLA keep what it compiles in the user's cache folder, if that can be written.

    Each kind of card, driver and TensorFlow has its own folder, since TensorFlow does not tell them apart.
    """
    answer = _ask_driver("name,driver_version")
    releases = [found.version for found in distributions(name="tensorflow")]
    kind = hashlib.sha256(repr((answer and answer.stdout, releases)).encode()).hexdigest()[:12]
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 - never raises
    folder = Path(cache, "gleason-node", "compiled", kind)
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
        os.environ.setdefault("TF_XLA_FLAGS", f'--tf_xla_persistent_cache_directory="{folder}"')


@contextmanager
def quiet_tensorflow_start() -> Iterator[None]:
    """Discard what is written to stderr meanwhile, unless TensorFlow's log was asked for.

    As it loads, TensorFlow ignores its log level and calls a missing GPU an error.
    """
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL") != "3":
        yield
        return
    with os.fdopen(os.dup(2), "w") as stderr, Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


def why_no_card() -> str | None:
    """Explain why a process that runs on the processor does not use its machine's card.

    Return None where the machine has no card, or the process was told to use none.
    """
    if visible_cards():
        if not _opens(_DRIVER):
            return f"the driver's {_DRIVER} cannot be loaded; install NVIDIA's driver"
        if lacking := _load_libraries():
            return f"{', '.join(lacking)} cannot be loaded; install gleason-node with its [gpu] extra"
        return (
            "Keras finds CUDA's libraries, but no card that it can use; check the driver's version and "
            "CUDA_VISIBLE_DEVICES, or set TF_CPP_MIN_LOG_LEVEL=0 to see its reason"
        )
    if are_cards_hidden() or not _has_card_on_bus():
        return None
    if answer := _ask_driver():
        said = " ".join((answer.stdout + answer.stderr).split()) or "nothing"
        return f"nvidia-smi lists no card ({said}); repair NVIDIA's driver, or reboot after its update"
    return "there is no nvidia-smi on the PATH; install NVIDIA's driver, or pass the card into the container"


def _ask_driver(fields: str = "uuid") -> subprocess.CompletedProcess[str] | None:
    """Ask nvidia-smi for a line of these fields on each card, or return None if it is not installed."""
    if not shutil.which("nvidia-smi"):
        return None
    command = "nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits"
    return subprocess.run(command, capture_output=True, text=True)


def _has_card_on_bus() -> bool:
    """Tell whether the PCI bus has an NVIDIA card. It shows even one whose driver is missing or broken."""
    return any(
        (vendor.read_text().strip(), vendor.with_name("class").read_text()[:4])
        == (_NVIDIA_VENDOR, _DISPLAY_CLASS)
        for vendor in PCI_DEVICES.glob("*/vendor")
    )


def _load_libraries() -> list[str]:
    """Load CUDA's libraries from the gpu extra or else the system, and return those that neither has.

    TensorFlow 2.21.0 asks for them by name, and its search path lacks cusolver's wheel. A library that is
    loaded already is found by its name.
    """
    wheels = find_spec("nvidia")
    roots = list(wheels.submodule_search_locations or ()) if wheels else []
    return [
        name
        for name, folder in _LIBRARIES.items()
        if not any(map(_opens, [*(str(Path(root, folder, "lib", name)) for root in roots), name]))
    ]


def _opens(library: str) -> bool:
    """Load a shared library, and tell whether that worked."""
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
