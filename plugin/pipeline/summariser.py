"""Gives a case a new summary once its slides have settled, if their results have changed."""

import logging
from dataclasses import dataclass

from sqlalchemy.exc import OperationalError

from dicom_io.write.kinds import Kind
from models.base.files import new_folder
from models.base.reasons import ReasonCode
from plugin.config.settings import Settings
from plugin.deliver.routing import filed
from plugin.pipeline.case_summary import write_case_summary
from plugin.store.cases import Cases
from plugin.store.data_folder import DataFolder
from plugin.store.schema import CaseRow, ResultRow

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Summariser:
    settings: Settings
    folder: DataFolder
    cases: Cases

    def step(self) -> None:
        if case := self.cases.next_to_summarise():
            try:
                self.cases.summarised(case, self._summary(case))
            except OperationalError:
                raise
            except Exception as error:  # one case must never hold up the others
                if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
                    raise
                _logger.exception("Case %d: no summary could be written", case.id)
                self.cases.summarised(case, note=f"No summary could be written: {error}")

    def _summary(self, case: CaseRow) -> ResultRow | None:
        rows, key, root = case.slide_results, case.summary_key, self.folder.root
        if not any(row.result.files for row in rows) or (case.results and case.results[-1].input_key == key):
            return None
        name, file = self.folder.new_result_folder(), Kind.CASE_SUMMARY.file_name
        earlier = root / case.results[-1].folder / file if case.results else None
        absent = [("a slide", ReasonCode.INCOMPLETE.because("it was deleted from the node"))] * len(
            case.deleted_series
        )
        with new_folder(root / name) as draft:
            slides = [(row.result, root / row.folder) for row in rows]
            summary = write_case_summary(slides, draft / file, self.settings.codes, earlier, absent)
        return filed(summary, name, key, self.folder, self.settings)
