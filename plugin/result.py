"""A slide's `result.json`."""

from importlib.metadata import version
from typing import Literal

from pydantic import Field

from models.bundle import ModelIdentity
from models.findings import RESEARCH_USE_ONLY, Findings

RESULT_FILE = "result.json"
REPORT_FILE = "report.dcm"


class SlideResult(Findings):
    format_version: Literal[1] = 1
    container_id: str | None = None
    study_uid: str | None = None
    series_uid: str | None = None
    files: tuple[str, ...] = ()  # the DICOM objects beside it, in the order of delivery
    model: ModelIdentity
    software_version: str = Field(default_factory=lambda: version("gleason-node"))
    notice: str = RESEARCH_USE_ONLY
