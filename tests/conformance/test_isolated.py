"""Runs what needs a namespace of its own."""

import json
import shutil
import subprocess
import sys

from conformance import orthanc
from tests.support import ROOT, require, without_network


def test_the_round_trips_through_orthanc(tmp_path):
    require(orthanc.PROGRAM.exists() and shutil.which("ip"), "Orthanc and iproute2")
    inner = (
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        "--basetemp",
        tmp_path / "t",
        "tests/conformance/isolated_orthanc.py",
    )
    assert subprocess.run([*without_network(), *inner], cwd=ROOT).returncode == 0


def test_no_fault_loses_a_slide_or_doubles_an_object():
    require(shutil.which("ip") and shutil.which("mount"), "iproute2 and mount")
    script = f"ip link set lo up && exec '{sys.executable}' -m conformance.faults 7 1"
    run = subprocess.run([*without_network(), "-m", "sh", "-c", script], cwd=ROOT, stdout=subprocess.PIPE)
    outcome = json.loads(run.stdout)
    assert (outcome["lost"], outcome["under_a_second_uid"]) == (0, 0)
    assert outcome["acknowledged"] >= 4
    assert outcome["refused"] >= 1
