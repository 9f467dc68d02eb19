"""Which ways of running a network pay on this processor. docs/performance.md has the measurements."""

import platform
import re
from dataclasses import dataclass
from pathlib import Path

from models.networks.interface import processor_cores

_MOST_STREAMS = 4  # each holds a region's activations
_ZEN_TO_ZEN_2 = "23"  # AMD's family number


@dataclass(frozen=True)
class Processor:
    is_x86: bool
    cores: int
    description: str  # as in /proc/cpuinfo

    @classmethod
    def here(cls) -> "Processor":
        is_x86 = platform.machine().lower() in ("x86_64", "amd64")
        return cls(is_x86, processor_cores(), Path("/proc/cpuinfo").read_text())

    @property
    def streams(self) -> int:
        return min(self.cores, _MOST_STREAMS)

    @property
    def has_avx512(self) -> bool:
        return "avx512bw" in self.description

    @property
    def gains_by_int8(self) -> bool:
        """A Zen 2 multiplies bytes no faster than floats. On ARM, OpenVINO mostly uses floats for them."""
        return self.is_x86 and _ZEN_TO_ZEN_2 not in re.findall(r"cpu family\s*: (\d+)", self.description)

    @property
    def gains_by_winograd(self) -> bool:
        """It gives a region one core, where OpenVINO uses any number. With AVX-512 it is slower."""
        return self.is_x86 and self.streams == self.cores and not self.has_avx512
