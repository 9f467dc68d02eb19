"""This script prints the time of `analyze` in a warm process whose networks answer at once.

It runs the command once while it notes OpenVINO's answers, and then again with those. It uses nothing of the
project but the command, so it times any release that it is started in.
"""

import sys
import tempfile
import time
from contextlib import suppress
from statistics import median
from typing import Any

from plugin.cli import main


def _analyze_s(slide: str) -> float:
    """Return the time of one `analyze` in this process."""
    with tempfile.TemporaryDirectory() as out, suppress(SystemExit):
        sys.argv[1:], began = ["analyze", slide, "--out", out], time.perf_counter()
        main()
    return time.perf_counter() - began


def _remember_answers() -> None:
    """Have OpenVINO answer from memory when it is given an input again."""
    request = sys.modules["openvino"].InferRequest
    infer, answers = request.infer, dict[object, Any]()

    def remembering(self: Any, inputs: list[Any], **options: Any) -> Any:
        """Return the answer to this input, which is worked out only the first time."""
        if inputs[0].ndim < 4:  # the heads are small, and share their inputs
            return infer(self, inputs, **options)
        key = inputs[0].shape, inputs[0][:, ::37, ::37].tobytes()
        if key not in answers:
            answers[key] = infer(self, inputs, **options | {"share_outputs": False})
        return answers[key]

    request.infer = remembering


if __name__ == "__main__":
    slide, small_slide, repeats = sys.argv[1:]
    _analyze_s(small_slide)  # loads the model, and OpenVINO as the release does it
    _remember_answers()
    _analyze_s(slide)
    sys.stdout.write(f"{median(_analyze_s(slide) for _ in range(int(repeats)))}\n")
