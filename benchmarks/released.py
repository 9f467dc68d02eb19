"""Today's code against the first release, each with its own starter model, in turn on the same slides."""

import shutil
from pathlib import Path
from statistics import median

from benchmarks.fast_recipe import COLD_TIMES_S
from benchmarks.measuring import PROJECT, analyze_s, compile_sources, repeats, run, say
from benchmarks.slides import small_slide, standard_slide
from models.base.files import new_folder
from models.networks.processor import Processor

COMMIT = "87964da"
# By oneDNN's name for the instructions: the title, the processor's flag for them, and the target.
_PLAINER_PROCESSORS = {
    "AVX512_CORE_VNNI": ("With VNNI and no bfloat16", "avx512_vnni", 2.5),
    "AVX2": ("With AVX2 alone", "avx2", 1.5),
}


def measure(work: Path) -> None:
    released, standard = checkout(work), standard_slide(work)
    before_s, now_s = _in_turn("The 1.6 mm core", small_slide(work), released, [], 5 * repeats())
    say("  today over the release", now_s / before_s, "x", most=0.5)
    before_s, now_s = _in_turn("The standard slide", standard, released, COLD_TIMES_S, repeats())
    say("  the release over today", before_s / now_s, "x", least=2.5)
    for instructions, (title, flag, least) in _PLAINER_PROCESSORS.items():
        if flag in Processor.here().description.split():
            held_back = {"ONEDNN_MAX_CPU_ISA": instructions}
            # The release would try bfloat16 and fail, which it does not on a processor that really lacks it.
            before_s = analyze_s(standard, "--precision", "float32", project=released, variables=held_back)
            now_s = analyze_s(standard, variables=held_back)
            say(f"{title}, once", f"{before_s:.2f} s in the release, {now_s:.2f} s today")
            say("  the release over today", before_s / now_s, "x", least=least)


def checkout(work: Path) -> Path:
    if not (folder := work / "released").exists():
        with new_folder(folder) as draft:
            run("git", "-C", PROJECT, "archive", "--output", archive := draft / "code.tar", COMMIT)
            shutil.unpack_archive(archive, draft)
            archive.unlink()
        compile_sources(folder)
    return folder


def _in_turn(title: str, slide: Path, released: Path, times_s: list[float], runs: int) -> tuple[float, float]:
    """Today's times are added to the list."""
    before_s = []
    for _ in range(runs):
        before_s.append(analyze_s(slide, project=released))
        times_s.append(analyze_s(slide))
    say(
        f"{title}, median of {runs}",
        f"{median(before_s):.2f} s in the release, {median(times_s):.2f} s today",
    )
    return median(before_s), median(times_s)
