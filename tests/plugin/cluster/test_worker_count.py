"""The number of workers follows the machine, and `analyze` starts only what its slides repay."""

import os
import subprocess
import sys

import pytest

from models.bundle import STARTER_BUNDLE, Bundle
from models.networks.cuda import card_memory_bytes
from plugin.cluster.worker_count import workers_for
from plugin.config.settings import Settings
from plugin.pipeline import batch
from tests.support import ROOT, small_slide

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


def test_one_slide_pays_nothing_for_a_card(tmp_path, nvidia_smi):
    small_slide(tmp_path / "slide")
    command = "-X", "importtime", "-m", "plugin", "analyze", tmp_path / "slide", "--out", tmp_path / "out"
    run = subprocess.run([sys.executable, *command], cwd=ROOT, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert {"openvino", "keras", "tensorflow", "jax"} & imported == {"openvino"}
    assert not nvidia_smi.exists()
    assert "Slow" not in run.stderr


@pytest.mark.long
def test_many_slides_are_spread_over_this_machines_workers(tmp_path, monkeypatch):
    for name in ("one", "two"):
        small_slide(tmp_path / "slides" / name)
    monkeypatch.setattr(batch, "_MANY_SLIDES", 2)
    monkeypatch.delattr(batch, "_here")
    settings, bundle = Settings(workers=2), Bundle.open(STARTER_BUNDLE)
    done = batch.analyse_files([tmp_path / "slides"], tmp_path / "out", bundle, settings, print, print)
    assert done.is_all_assessed
    assert len(done.results) == 2
