"""This module runs outside validators.

Each gives its complaints, less those let through for a stated reason.
"""

import re
import subprocess
import sys
from pathlib import Path

# PyPI's build. Debian's is from 2022 and reports errors on a correct tiled segmentation.
DCIODVFY, DCENTVFY = (Path(sys.executable).with_name(name) for name in ("dciodvfy", "dcentvfy"))
DSRDUMP = Path("/usr/bin/dsrdump")
PIXELMED = Path("/usr/share/java/pixelmed.jar")
# Debian's own script stops at Java's limits on XPath expressions.
_QUICK_START = "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"
_NO_XPATH_LIMITS = [f"-Djdk.xml.xpath{name}Limit=0" for name in ("ExprGrp", "ExprOp", "TotalOp")]

LET_THROUGH = {
    r"^W: The VR checker does not support this Specific Character Set": (
        "DCMTK says this of every file in UTF-8. The character set is the slide's, and dciodvfy checks it."
    ),
    r'^Warning: .*"Measurement Group"\)/(CODE|TEXT) [^/]*: Content Item not in template$': (
        "TID 1501 takes qualitative evaluations of any concept, as CODE or TEXT. PixelMed lists each of them."
    ),
}


def dciodvfy_errors(path: Path) -> list[str]:
    """Return what dciodvfy finds wrong with a file, against the definition of its kind of object."""
    return _complaints([DCIODVFY, "-new", path], ("Error", "Abort"))


def dcentvfy_errors(*paths: Path) -> list[str]:
    """Return where dcentvfy finds that the files disagree on their patient, study or series."""
    return _complaints([DCENTVFY, *paths], ("Error", "Abort"))


def dsrdump_errors(path: Path) -> list[str]:
    """Return DCMTK's warnings and errors on reading a Structured Report."""
    return _complaints([DSRDUMP, path], ("W:", "E:", "F:"))


def pixelmed_errors(path: Path) -> list[str]:
    """Return what PixelMed finds wrong with a Structured Report, against its template."""
    command = [
        "java",
        *_QUICK_START,
        *_NO_XPATH_LIMITS,
        "-cp",
        PIXELMED,
        "com.pixelmed.validate.DicomSRValidator",
        path,
    ]
    return _complaints(
        command, ("Error", "Warning", "Exception", "java."), "Root Template Validation Complete"
    )


def _complaints(
    command: list[str | Path | object], starts: tuple[str, ...], last_words: str = ""
) -> list[str]:
    """Run a validator, and return its lines that begin with one of `starts`.

    A run that fails, or does not print `last_words`, is a complaint too.
    """
    run = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace")
    output = run.stdout + run.stderr
    lines = [line for line in output.splitlines() if line.startswith(starts)]
    if not lines and (run.returncode or last_words not in output):
        return [f"{command[0]} did not finish (status {run.returncode}): {output[-300:]}"]
    return [line for line in lines if not any(re.search(pattern, line) for pattern in LET_THROUGH)]
