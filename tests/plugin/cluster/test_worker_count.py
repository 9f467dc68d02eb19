"""The number of workers follows the machine, and `analyze` starts only what its slides repay."""

import os

import pytest

from models.networks.cuda import card_memory_bytes
from plugin.cluster.worker_count import workers_for

GIB = 2**30


@pytest.mark.parametrize(
    ("cores", "memory_gib", "cards", "card_gib", "workers"),
    [
        (1, 1, 0, 0, 1),
        (2, 64, 0, 0, 1),
        (16, 128, 0, 0, 4),
        (64, 8, 0, 0, 3),
        (2, 64, 1, 80, 1),
        (16, 128, 1, 80, 8),
        (64, 512, 1, 140, 8),
        (16, 128, 1, 15, 2),
        (16, 128, 1, 6, 1),
        (16, 16, 1, 80, 3),
        (2, 8, 4, 80, 4),
    ],
)
def test_the_scarcest_of_cores_memory_and_cards_decides(cores, memory_gib, cards, card_gib, workers):
    assert workers_for(cores, memory_gib * GIB, cards, card_gib * GIB) == workers


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    """Put a stand-in for nvidia-smi on the PATH, which knows three cards and notes each call in a file."""
    (program := tmp_path / "bin/nvidia-smi").parent.mkdir()
    cards = r"0, GPU-aa11, 81920\n1, GPU-bb22, 16384\n2, GPU-cc33, [N/A]\n"
    program.write_text(
        f"#!/bin/sh\ntouch {tmp_path}/asked\n"
        f"case $1 in *memory*) printf '{cards}';; *) printf 'GPU-aa11\\nGPU-bb22\\nGPU-cc33\\n';; esac\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return tmp_path / "asked"


@pytest.mark.usefixtures("nvidia_smi")
@pytest.mark.parametrize(("chosen", "gib"), [(None, 16), ("0", 80), ("GPU-aa", 80), ("0,1", 16), ("2", 8)])
def test_the_smallest_chosen_card_sets_the_memory(monkeypatch, chosen, gib):
    if chosen:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
    assert card_memory_bytes() == gib * GIB
