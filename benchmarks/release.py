"""This part times today's code against an earlier commit, in turn on one slide, each with its starter."""

import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.measuring import PROJECT, Inputs, compile_sources, repeats, run, say, seconds
from benchmarks.slides import SMALL, built_slide
from models.base.files import new_folder

# oneDNN's name for the newest instructions that it may use, and the processor's flag for them.
_INSTRUCTIONS = {
    "all instructions": ("ALL", "avx2"),
    "VNNI and no bfloat16": ("AVX512_CORE_VNNI", "avx512_vnni"),
    "AVX2 alone": ("AVX2", "avx2"),
}


def measure(inputs: Inputs) -> None:
    """Print both times and their ratio, on three kinds of processor and then without the networks."""
    projects = _checkout(inputs.against, inputs.work), PROJECT
    small, flags = built_slide(SMALL, inputs.core, inputs.work), Path("/proc/cpuinfo").read_text().split()
    for project in projects:
        _analyze_s(project, small, "ALL")  # so that the libraries are read from memory, not from the disk
    for title, (instructions, flag) in _INSTRUCTIONS.items():
        if flag in flags:
            runs = [
                [_analyze_s(one, inputs.slide, instructions) for one in projects] for _ in range(repeats())
            ]
            _compare(f"analyze from a cold start, {title}", *map(median, zip(*runs, strict=True)))
    path = Path(__file__).with_name("without_networks.py")
    script = sys.executable, "-P", path, inputs.slide, small, str(repeats())
    times_s = (float(run("env", f"PYTHONPATH={project}", *script).split()[-1]) for project in projects)
    _compare("analyze in a warm process, networks that answer at once", *times_s)


def _compare(title: str, before_s: float, today_s: float) -> None:
    """Print two times, and how many times as fast today's code is."""
    say(title, f"{before_s:.2f} s before, {today_s:.2f} s today")
    say("  before over today", before_s / today_s, "x")


def _checkout(commit: str, work: Path) -> Path:
    """Return a folder with the project as it was at a commit, which is written the first time."""
    if not (folder := work / f"commit-{commit}").exists():
        with new_folder(folder) as draft:
            run("git", "-C", PROJECT, "archive", "--output", archive := draft / "code.tar", commit)
            shutil.unpack_archive(archive, draft)
            archive.unlink()
        compile_sources(folder)
    return folder


def _analyze_s(project: Path, slide: Path, instructions: str) -> float:
    """Return the time of one project's `analyze`, with the processor held to some of its instructions."""
    variables = f"PYTHONPATH={project}", f"ONEDNN_MAX_CPU_ISA={instructions}"
    with tempfile.TemporaryDirectory() as out:
        return seconds(
            lambda: run(
                "env", *variables, sys.executable, "-P", "-m", "plugin", "analyze", slide, "--out", out
            )
        )
