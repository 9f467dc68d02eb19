"""Defines a slide's `result.json`, and a case's summary in JSON."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from models.base.release import VERSION
from models.bundle import ModelIdentity
from models.case.findings import CaseFindings
from models.case.identity.origin import Origin, Scan
from models.grading.findings import RESEARCH_USE_ONLY, Findings

RESULT_FILE, OVERVIEW_FILE = "result.json", "overview.jpg"


class _Document(BaseModel):
    """The keys that every stored result has."""

    format_version: Literal[1] = 1
    study_uid: str | None = None
    files: tuple[str, ...] = ()  # the DICOM objects beside it, in the order of delivery
    software_version: str = VERSION
    notice: str = RESEARCH_USE_ONLY


class SlideResult(_Document, Findings):
    """A slide's findings with its identity and its model, as `result.json` holds them."""

    container_id: str | None = None
    series_uid: str | None = None
    source_file: str | None = None  # its name, from `analyze`
    barcode: str | None = None
    origin: Origin = Origin()
    scan: Scan = Scan()
    model: ModelIdentity
    device: str | None = None  # that ran the networks


class CaseResult(_Document, CaseFindings):
    """A case's findings, as the JSON beside its summary holds them."""

    @classmethod
    def read(cls, path: Path) -> "CaseResult":
        """Read a summary's JSON file."""
        return cls.model_validate_json(path.read_bytes())
