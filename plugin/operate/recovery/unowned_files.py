"""This module makes job store rows for the spool's files and the results that have none."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from dicom_io.read.instance import DamagedFileError, Instance, NotASlideError, SlideKey
from plugin.config.settings import Settings
from plugin.deliver.routing import filed
from plugin.operate.recovery.stored_results import StoredResult
from plugin.pipeline.slide_inputs import SlideInputs
from plugin.receive.intake import data_set_checksum, is_worse_copy
from plugin.store.documents import CaseResult
from plugin.store.folder.data_folder import DataFolder
from plugin.store.folder.repairs import Repairs
from plugin.store.schema import CaseRow, ResultRow, SlideRow, State
from plugin.store.store import JobStore


@dataclass
class FileRecovery:
    """One run of entering unowned files into a job store, with the counts of what it recovered."""

    settings: Settings
    folder: DataFolder
    store: JobStore
    repairs: Repairs
    files: int = 0
    results: int = 0
    unusable: list[str] = field(default_factory=list)  # to be set aside
    short_cases: list[int] = field(default_factory=list)  # a summary counts slides that have left no files
    corrected_cases: list[int] = field(default_factory=list)  # a summary has corrections that the store lacks

    def recover(self, names: Collection[str]) -> None:
        """Enter the spool files and result folders with these names into the job store."""
        of_slides: dict[SlideKey, list[StoredResult]] = defaultdict(list)
        of_cases: dict[tuple[str, str | None], list[StoredResult]] = defaultdict(list)
        for result in self._read_results([name for name in names if name.startswith("results/")]):
            if key := result.slide_key:
                of_slides[key].append(result)
            elif isinstance(summary := result.document, CaseResult):
                of_cases[summary.study_uid or "", summary.accession].append(result)
        # A slide whose pixels retention took must stay in its case, or a later summary could lose its cancer.
        for results in of_slides.values():
            for source in results[-1].sources():
                if not ((held := self.store.jobs.held_copy(source)) and held.path):
                    self.store.jobs.add_instance(source, "", held.checksum if held else "", 0)
        for name in sorted((name for name in names if name.startswith("spool/")), key=self._written_at):
            self._recover_file(name)
        replacements = {name for successors in self.folder.notes.successors().values() for name in successors}
        for key, results in of_slides.items():
            self._recover_results(key, results, replacements)
        for study_and_accession, summaries in of_cases.items():
            self._recover_summaries(self.repairs.case(*study_and_accession), summaries)

    def _read_results(self, names: Sequence[str]) -> list[StoredResult]:
        """Return the results that can be read, the oldest first, and note the others as unusable."""
        results = {name: StoredResult.read(self.folder, name) for name in names}
        self.unusable += [name for name, result in results.items() if not result]
        return sorted(filter(None, results.values()), key=lambda result: result.created_at)

    def _written_at(self, name: str) -> float:
        """Return when a file of the data folder was last written."""
        return (self.folder.root / name).stat().st_mtime

    def _recover_file(self, name: str) -> None:
        """Enter one spool file, unless it is damaged or the store has a newer or better copy."""
        try:
            instance = Instance.read(self.folder.root / name)
        except (DamagedFileError, NotASlideError):
            self.unusable.append(name)
            return
        if (held := self.store.jobs.held_copy(instance)) and held.path:
            is_older = self._written_at(name) < self._written_at(held.path)
            if is_older or is_worse_copy(instance, self.folder.root / held.path):
                self.unusable.append(name)
                return
            self.folder.notes.add_replaced(held.path, name)
        with instance.path.open("rb") as file:
            self.store.jobs.add_instance(
                instance, name, data_set_checksum(instance, file), 0, instance.is_urgent
            )
        self.files += 1

    def _recover_results(
        self, key: SlideKey, results: Sequence[StoredResult], replacements: set[str]
    ) -> None:
        """Enter a slide's results.

        The slide is done if the latest still holds, and else is analysed again.
        """
        slide = self.repairs.slide(key)
        results = self._later_than(slide.results if slide else None, results)
        if not slide or not results:
            return
        inputs = SlideInputs.of(slide, self.folder)
        is_answered = results[-1].answers(slide, inputs, replacements)
        slide.is_forced = True  # of this snapshot alone: it keeps them out of the figures of turnaround
        for result in results:
            is_current = is_answered and result is results[-1]
            row = self._row(
                result,
                inputs.key if is_current else None,
                not result.is_complete,
                slide if is_current else None,
            )
            self.store.jobs.add_result(slide, row)
        if is_answered:
            self.store.jobs.move(slide, State.DONE, received_at=results[-1].created_at)
        else:
            self.store.jobs.move(slide, State.RECEIVING)

    def _recover_summaries(self, case: CaseRow | None, summaries: Sequence[StoredResult]) -> None:
        """Enter a case's summaries, and note if the latest has slides or corrections that are lost."""
        summaries = self._later_than(case.results if case else None, summaries)
        if not case or not summaries:
            return
        latest = summaries[-1].document
        assert isinstance(latest, CaseResult)
        is_answered = summaries[-1].summarises(case)
        if is_answered and not latest.is_partial:  # taking its slides back has opened it again
            self.store.cases.close(case.id)
        known = sum(bool(slide.results) for slide in case.slides) + len(case.deleted_series)
        if latest.slides > known:
            self.repairs.count_as_deleted(case, latest.slides - known)
            self.short_cases.append(case.id)
        whole = self.store.cases.whole(case.id)
        if has_lost_corrections := bool(
            whole and set(latest.corrections) - set(whole.report.case.corrections)
        ):
            self.corrected_cases.append(case.id)
        # Retention takes nothing from a summary, so its slides' results show whether it is long delivered.
        is_delivered = all(sent.delivered_at for row in case.slide_results for sent in row.deliveries)
        is_delivered &= not any(slide.has_pixels for slide in case.slides)
        is_answered &= case.id not in self.short_cases and not has_lost_corrections
        key = (
            whole.key if whole and is_answered and whole.report.case.is_partial == latest.is_partial else None
        )
        case.changes = 0  # of this snapshot alone: the node is still to look whether another summary is due
        for summary in summaries:
            row = self._row(summary, key if summary is summaries[-1] else None, is_delivered)
            self.store.cases.summarised(case, row)

    def _later_than(
        self, rows: Sequence[ResultRow] | None, results: Sequence[StoredResult]
    ) -> list[StoredResult]:
        """Return the results that are later than all the rows, and note the others as unusable.

        An earlier one than the store knows was never filed, and so never sent.
        """
        later = [
            result
            for result in results
            if rows is not None and all(result.created_at > row.created_at for row in rows)
        ]
        self.unusable += [result.name for result in results if result not in later]
        return later

    def _row(
        self, result: StoredResult, input_key: str | None, is_delivered: bool, slide: SlideRow | None = None
    ) -> ResultRow:
        """Make a result's row, with its deliveries.

        An outdated result, which has no key, is kept for its successor to name, and is not sent again.
        """
        row = filed(result.document, result.name, input_key or "", self.folder, self.settings, slide)
        row.created_at = result.created_at
        if input_key is None:
            row.deliveries = []
        for delivery in row.deliveries if is_delivered else ():
            delivery.is_sent, delivery.delivered_at = True, result.created_at
        self.results += 1
        return row
