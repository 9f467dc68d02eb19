"""Runs a PyTorch encoder in a process of its own.

PyTorch loads Triton where that is installed, and Triton crashes a process that has loaded TensorFlow 2.20 or
2.21: see https://github.com/tensorflow/tensorflow/issues/124205. So nothing here may import Keras.
"""

import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from models.base.errors import DataError
from training.fit.encoder.source import Source


class PytorchProcess:
    """A child process that holds the encoder of that name. It ends when it is closed, or its parent dies."""

    def __init__(self, name: str) -> None:
        self._name, self._turn = name, threading.Lock()
        self._pipe, theirs = Pipe()
        with theirs:  # multiprocessing's own processes cannot be started from a Dask worker
            command = sys.executable, "-P", "-m", __name__, str(theirs.fileno()), name
            self._child = subprocess.Popen(command, pass_fds=[theirs.fileno()])

    def call(self, method: str, *arguments: object) -> Any:
        """Call a method of `TorchEncoder` there, and return or raise what it does."""
        try:
            with self._turn:
                self._pipe.send((method, arguments))
                answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            raise DataError(f"PyTorch ended with status {self._child.wait()} on {self._name}") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        """End the process, which frees its memory."""
        self._pipe.close()
        self._child.kill()
        self._child.wait()


def _serve(pipe: Connection, name: str) -> None:
    """Answer the parent's calls. The first loads the encoder."""
    encoder = None
    while True:
        method, arguments = pipe.recv()
        try:
            from training.fit.encoder.pytorch import TorchEncoder  # noqa: PLC0415 - never in the parent

            encoder = encoder or TorchEncoder(Source.named(name))
            answer = getattr(encoder, method)(*arguments)
        except ImportError as error:
            advice = "install gleason-node with its [encoder] extra"
            answer = DataError(f"{name} needs more libraries ({error}): {advice}")
        except (DataError, OSError) as error:
            answer = error
        pipe.send(answer)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        _serve(Connection(int(sys.argv[1])), sys.argv[2])
