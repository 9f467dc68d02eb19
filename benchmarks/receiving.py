"""This part sends one instance of 1 GB with DCMTK's storescu, to its storescp and to the node."""

import os
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from pydicom.uid import ExplicitVRLittleEndian

from benchmarks.measuring import Inputs, peak_mb, run, say, seconds
from conformance.identity import made_up_identity
from conformance.node_process import NodeProcess, free_ports
from dicom_io.convert.slide_writer import write_slide
from models.slide.levels import ArrayLevel, Spacing

_SIDE_PX = 18_432
_REPEATS = 5
_SETTLE_S = 10  # for a worker to load its model


def measure(inputs: Inputs) -> None:
    """Print both receivers' times, their ratio, and the listener's peak memory."""
    level = ArrayLevel(np.broadcast_to(np.uint8(200), (_SIDE_PX, _SIDE_PX, 3)), Spacing(1, 1))
    with tempfile.TemporaryDirectory(dir=inputs.work) as scratch:
        (file,) = write_slide([level], made_up_identity("LARGE"), Path(scratch), ExplicitVRLittleEndian)
        rounds = [(*_to_storescp(file), *_to_node(file)) for _ in range(_REPEATS)]
    theirs_s, flush_s, ours_s, memory_mb = map(median, zip(*rounds, strict=True))
    say("1 GB to storescp", theirs_s, "s")
    say("Flushing it to disk", flush_s, "s")
    say("1 GB to the node, flushed", ours_s, "s")
    say("The node less the flush, over storescp", (ours_s - flush_s) / theirs_s, "x")
    say("Peak memory of the listener", memory_mb, "MB")


def _send_s(file: Path, port: int) -> float:
    """Return the time that storescu takes to send a file to a port of this machine."""
    # A virtual machine hands idle memory back to its host, which would slow the side that waited longer.
    with tempfile.NamedTemporaryFile(dir=file.parent) as copy:
        shutil.copyfile(file, copy.name)
    os.sync()
    return seconds(partial(run, "/usr/bin/storescu", "-R", "127.0.0.1", str(port), file))


def _to_storescp(file: Path) -> tuple[float, float]:
    """Return the time of a send to storescp, and that of flushing the file afterwards.

    storescp runs at its fastest: straight to disk, in its largest PDUs.
    """
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        command = ["/usr/bin/storescp", "+B", "--max-pdu", "131072", "-od", folder, str(port)]
        with subprocess.Popen(command) as server:
            try:
                time.sleep(1)
                time_s = _send_s(file, port)
            finally:
                server.terminate()
        with next(Path(folder).iterdir()).open("rb") as stored:
            return time_s, seconds(lambda: os.fsync(stored))


def _to_node(file: Path) -> tuple[float, float]:
    """Return the time of a send to a new node, and its listener's peak memory in MB."""
    with tempfile.TemporaryDirectory(dir=file.parent) as folder, NodeProcess(Path(folder, "data")) as node:
        time.sleep(_SETTLE_S)
        return _send_s(file, node.dicom_port), peak_mb(node.process.pid)
