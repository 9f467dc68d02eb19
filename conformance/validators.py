"""Outside validators."""

import subprocess
import sys
from pathlib import Path

# PyPI's build. Debian's is from 2022 and reports errors on a correct tiled segmentation.
DCIODVFY = Path(sys.executable).with_name("dciodvfy")


def dciodvfy_errors(path: Path) -> list[str]:
    run = subprocess.run([DCIODVFY, "-new", path], capture_output=True, text=True, errors="replace")
    errors = [line for line in (run.stdout + run.stderr).splitlines() if line.startswith(("Error", "Abort"))]
    return errors or ([f"dciodvfy ended with status {run.returncode}"] if run.returncode else [])
