"""Runs what needs a namespace of its own."""

import json
import shutil
import subprocess
import sys

import pytest

from conformance import orthanc
from conformance.fault_kinds import FAULTS
from tests.support import ROOT, require, without_network


@pytest.mark.parametrize(
    "name",
    [
        "isolated_orthanc",
        *(pytest.param(f"isolated_{name}", marks=pytest.mark.long) for name in ("fetching", "limits")),
    ],
)
def test_against_real_archives(tmp_path, name):
    require(orthanc.PROGRAM.exists() and shutil.which("ip"), "Orthanc and iproute2")
    inner = (
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        "--basetemp",
        tmp_path / "t",
        f"tests/conformance/{name}.py",
    )
    assert subprocess.run([*without_network(), *inner], cwd=ROOT).returncode == 0


@pytest.mark.long
@pytest.mark.timeout(1500)
def test_no_fault_loses_a_slide_or_doubles_an_object():
    require(shutil.which("ip") and shutil.which("mount"), "iproute2 and mount")
    script = f"ip link set lo up && exec '{sys.executable}' -m conformance.faults {len(FAULTS)} 1"
    run = subprocess.run([*without_network(), "-m", "sh", "-c", script], cwd=ROOT, stdout=subprocess.PIPE)
    outcome = json.loads(run.stdout)
    assert (outcome["lost"], outcome["under_a_second_uid"]) == (0, 0)
    assert run.returncode == 0
    assert outcome["acknowledged"] >= 4
    assert outcome["archived"] >= 2
    assert outcome["not_assessed"] <= 1  # one slide may meet three faults in a row
    assert outcome["refused"] >= 1
