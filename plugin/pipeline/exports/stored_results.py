"""Lists all the slides in a folder of results, each with its role in its case."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from models.case.slides import CaseSlide, Role
from plugin.pipeline.exports.sources import Source
from plugin.pipeline.folder_cases import FolderCase
from plugin.store.documents import RESULT_FILE, SlideResult


@dataclass(frozen=True)
class StoredResult:
    """One slide's folder of results, with the slide as its case sees it."""

    result: SlideResult
    folder: Path
    source: Source
    slide: CaseSlide
    part: Role

    @classmethod
    def all_in(cls, case: FolderCase) -> list["StoredResult"]:
        """Return the stored result of each slide of a case."""
        members = zip(case.stored, case.slides, case.report.case.slide_list, strict=True)
        return [
            cls(result, folder, Source.read(folder), slide, listed.part)
            for (result, folder), slide, listed in members
        ]


def without_case(out: Path, cases: Sequence[FolderCase]) -> tuple[list[StoredResult], list[Path]]:
    """Return the results of files that could not be read far enough to be placed, and the damaged ones."""
    placed = {folder for case in cases for _, folder in case.stored}
    results, damaged = [], []
    for folder in sorted({path.parent for path in out.glob(f"*/{RESULT_FILE}")} - placed):
        try:
            result = SlideResult.model_validate_json((folder / RESULT_FILE).read_bytes())
        except (ValidationError, OSError):
            damaged.append(folder)
        else:
            slide = CaseSlide(result.container_id or result.source_file or folder.name, result, result.origin)
            part = Role.NOT_ASSESSED if result.reason else Role.COUNTED
            results.append(StoredResult(result, folder, Source.read(folder), slide, part))
    return results, damaged
