"""Applies a slide's history of corrections to the model's findings, in order. The later action holds.

What is said of a whole slide goes onto its cores as soon as it is clear which are meant. No history fails
here, since a withdrawal or an earlier release can leave one that would be refused today.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from models.case.cores import CaseCore
from models.case.corrections import ASAP, BENIGN, Correction, Diagnosis
from models.case.features import LEAST_GROUP, Entry, Feature
from models.grading.core_findings import grade_rank, merge_cores, severity
from models.grading.gleason import GleasonScore

_NO_LENGTH = {"cancer_length_mm": 0, "cancer_length_with_gaps_mm": 0}


@dataclass
class SlideState:
    """What the report holds of one slide. Only `after_history` changes it."""

    whole: CaseCore  # names the slide, in a finding that names no core
    cores: dict[int, CaseCore]  # by number, without the excluded ones
    are_sections: bool  # of one core, by the site's setting
    is_excluded: bool = False
    move: Correction | None = None
    regrading: Correction | None = None  # the last action on its numbers or cores
    counting: Correction | None = None  # the last that gave its total of cores
    is_graded_whole: bool = False  # so a pathologist has seen all of its tissue
    features: dict[Feature, Entry] = field(default_factory=dict)
    asap_user: str = ""
    void: list[Correction] = field(default_factory=list)  # they need a cancer that was since withdrawn
    # What was said of the whole slide, and cannot be put on one core.
    unplaced: CaseCore | None = None
    among: set[int] = field(default_factory=set)  # the cores that may hold `unplaced`
    positive_cores: int | None = None
    total_cores: int | None = None
    cancer_length_mm: float | None = None
    tissue_length_mm: float | None = None

    @property
    def specimen(self) -> str | None:
        """The specimen that a pathologist has moved it to."""
        return self.move.specimen if self.move else None

    @property
    def is_regraded(self) -> bool:
        """Whether a pathologist has changed its numbers or one of its cores."""
        return self.regrading is not None

    @property
    def is_told_by_cores(self) -> bool:
        """Whether its cores carry all that was found, so that they can be matched with other levels'."""
        of_slide = self.unplaced, self.positive_cores, self.cancer_length_mm
        return not any(of_slide) and bool(self.cores or not self.is_graded_whole)

    @property
    def has_totals(self) -> bool:
        """Whether it has a finding or a number that its cores do not carry."""
        return bool(self.total_cores) or not self.is_told_by_cores

    @property
    def distinct_cores(self) -> list[CaseCore]:
        """The cores that count, each once."""
        cores = list(self.cores.values())
        return [merge_cores(cores)] if self.are_sections and cores else cores

    @property
    def findings(self) -> list[CaseCore]:
        """Its cores, and then the finding that names none."""
        return [*self.distinct_cores, *filter(None, [self.unplaced])]

    @property
    def worst(self) -> CaseCore | None:
        """Its worst finding, or None if nothing on it was assessed."""
        return max(self.findings, key=severity, default=self.whole if self.is_graded_whole else None)

    @property
    def counts(self) -> tuple[int, int]:
        """How many of its cores are positive, and how many it has."""
        needles = [core for core in self.distinct_cores if core.has_length]
        unplaced = bool(self.unplaced and (needles or not self.cores))
        found = sum(bool(core.isup) for core in needles) + bool(
            unplaced and self.unplaced and self.unplaced.isup
        )
        positive = self.positive_cores or found
        total = self.total_cores or max(len(needles), positive, unplaced)
        return min(positive, total), total

    @property
    def room_mm(self) -> float | None:
        """The length of the tissue that may hold its cancer, if that is known."""
        placed = [core for core in self.distinct_cores if core.isup]
        others = sorted(
            (self.cores[number] for number in self.among), key=lambda core: -core.tissue_length_mm
        )
        holders = [*placed, *others[: self._lacking]]
        if holders and all(core.has_length for core in holders):
            return sum(core.tissue_length_mm for core in holders)
        return self.tissue_length_mm

    @property
    def entries(self) -> list[Entry]:
        """What pathologists have entered of its features. ASAP is present if it is a core's grade."""
        entries = dict(self.features)
        if any(core.is_asap for core in self.findings):
            asap = Entry(feature=Feature.ASAP, is_present=True, slide=self.whole.slide, user=self.asap_user)
            entries[Feature.ASAP] = asap
        return list(entries.values())

    @property
    def _positives(self) -> set[int]:
        """The numbers of the cores that hold cancer."""
        return {number for number, core in self.cores.items() if core.isup}

    @property
    def _placed(self) -> int:
        """How many distinct cores hold cancer."""
        return sum(bool(core.isup) for core in self.distinct_cores)

    @property
    def _lacking(self) -> int:
        """How many cores the finding that names none stands for."""
        return max((self.positive_cores or 0) - self._placed, 1)

    def _apply(self, action: Correction) -> None:
        """Take one more action."""
        if action.core is None:
            self.is_excluded |= action.is_excluded
            self._correct_slide(action)
        elif action.core in self.cores:
            self._correct_core(action.core, action)
        else:
            return
        self._place()
        self.move = action if action.specimen else self.move
        self.regrading = action if action.changes_numbers or action.core else self.regrading
        self.asap_user = action.user if action.grade == ASAP else self.asap_user
        for feature, is_present in action.features.items():
            entry = Entry(feature=feature, is_present=is_present, slide=self.whole.slide, user=action.user)
            self.features[feature] = entry
        isup = max((core.isup or 0 for core in self.findings), default=0)
        self.features = {
            feature: entry
            for feature, entry in self.features.items()
            if not entry.is_present or isup >= LEAST_GROUP.get(feature, 0)
        }
        found = self.cores.get(action.core) if action.core else self.worst
        lacks_cancer = (action.cancer_length_mm or action.positive_cores) and not (found and found.isup)
        if lacks_cancer or action.features.keys() - self.features.keys():
            self.void.append(action)

    def _correct_slide(self, action: Correction) -> None:
        """Take a grade, counts and lengths that are given for the whole slide."""
        if action.grade:
            self._grade_slide(action.grade, action.positive_cores or 1)
        if action.total_cores:
            self.counting, self.total_cores = action, action.total_cores
            self.positive_cores = self.positive_cores and min(self.positive_cores, action.total_cores)
        if action.tissue_length_mm and not self.cores:
            self.tissue_length_mm = action.tissue_length_mm
        elif action.tissue_length_mm and len(self.distinct_cores) == 1:
            self._measure(self.cores, tissue_mm=action.tissue_length_mm)
        if not (worst := self.worst) or not worst.isup:
            return
        if action.positive_cores:
            if not action.grade and action.positive_cores != self.counts[0]:
                self.cancer_length_mm = None  # it was of other cores
            self.positive_cores = action.positive_cores
            self.total_cores = self.total_cores and max(self.total_cores, action.positive_cores)
            if action.positive_cores <= self._placed:
                self.unplaced, self.among = None, set()
            elif len(self.among) < self._lacking and not self.are_sections:
                self.among = set(self.cores) - self._positives
                if self.among and not self.unplaced:
                    self.unplaced = self.whole.model_copy(update=_grade_of(worst))
        if action.cancer_length_mm:
            self.cancer_length_mm = action.cancer_length_mm
            for number in self._positives:
                self.cores[number] = self.cores[number].model_copy(update=_NO_LENGTH | {"is_corrected": True})
        elif self.tissue_length_mm and self.cancer_length_mm:
            self.cancer_length_mm = min(self.cancer_length_mm, self.tissue_length_mm)

    def _grade_slide(self, grade: Diagnosis, positive_cores: int) -> None:
        """Give a grade to the slide's cancer or, if it has none, to a core that is yet to be named."""
        self.is_graded_whole, worst = True, self.worst
        has_cancer = bool(worst and worst.isup)
        if has_cancer and isinstance(grade, GleasonScore):
            is_confirmed = worst is not None and worst.gleason_score == grade  # then lower cores keep theirs
            for number, core in self.cores.items():
                if core.isup:
                    own = core.gleason_score if is_confirmed else None
                    self.cores[number] = _graded(core, own or grade)
                elif not core.is_asap:
                    self.cores[number] = _graded(core, BENIGN)
            self.unplaced = self.unplaced and _graded(self.unplaced, grade)
            return
        flagged = {number for number, core in self.cores.items() if core.status.is_flagged} | self.among
        self.cores = {number: _graded(core, BENIGN) for number, core in self.cores.items()}
        self.unplaced, self.among, self.positive_cores, self.cancer_length_mm = None, set(), None, None
        if grade != BENIGN:
            self.unplaced = _graded(self.whole, grade)
            self.among = flagged if len(flagged) >= positive_cores else set(self.cores)

    def _correct_core(self, number: int, action: Correction) -> None:
        """Change or exclude one core, and drop what that outdates of the slide's totals."""
        positives, placed, pieces = self._positives, self._placed, len(self.distinct_cores)
        if action.grade:
            self.cores[number] = _graded(self.cores[number], action.grade)
        self._measure([number], action.cancer_length_mm, action.tissue_length_mm)
        core = self.cores.pop(number) if action.is_excluded else self.cores[number]
        is_found = False  # the finding that named no core
        if self.unplaced and number in self.among and (action.grade or action.is_excluded):
            self.among.remove(number)
            is_found = core.status.is_flagged and grade_rank(core) >= grade_rank(self.unplaced)
            is_found &= not action.is_excluded
            if not self.among or (is_found and (self.positive_cores or 0) <= self._placed):
                self.unplaced, self.among = None, set()
        self.total_cores = (
            _recounted(self.total_cores, pieces, len(self.distinct_cores)) if self.cores else None
        )
        self.positive_cores = _recounted(self.positive_cores, placed, self._placed)
        if self.total_cores:
            self.total_cores = max(
                self.total_cores, self.positive_cores or self._placed * (self._placed > placed)
            )
        self.is_graded_whole &= bool(self.cores)
        measured_mm = sum(core.cancer_length_mm for core in self.distinct_cores)
        fits = measured_mm < (self.cancer_length_mm or 0) <= (self.room_mm or float("inf"))
        is_each_measured = all(core.is_measured for core in self.findings if core.isup)
        if not fits or is_each_measured or (self._positives != positives and not is_found):
            self.cancer_length_mm = None

    def _place(self) -> None:
        """Put the slide's finding and its length on cores, if it is clear which they are."""
        if self.unplaced and self.among and (self.are_sections or len(self.among) <= self._lacking):
            for number in self.among:
                self.cores[number] = self.cores[number].model_copy(update=_grade_of(self.unplaced))
            self.unplaced, self.among = None, set()
        cancers = [core for core in self.findings if core.isup]
        if not cancers:
            self.positive_cores = self.cancer_length_mm = None
        elif len(cancers) == 1 == self.counts[0] and cancers[0].has_length:
            self._measure(self._positives, self.cancer_length_mm)
            self.positive_cores = self.cancer_length_mm = None
        elif not self.unplaced and self.positive_cores == sum(core.has_length for core in cancers):
            self.positive_cores = None

    def _measure(
        self, numbers: Iterable[int], cancer_mm: float | None = None, tissue_mm: float | None = None
    ) -> None:
        """Give cores a pathologist's lengths. No cancer is longer than its core: the later length holds."""
        for number in list(numbers):
            core = self.cores[number]
            changes: dict[str, float] = {}
            if tissue_mm:
                changes = {name: min(getattr(core, name), tissue_mm) for name in _NO_LENGTH}
                changes |= {"tissue_length_mm": tissue_mm, "has_length": True}
            if cancer_mm and core.isup and (tissue_mm or core.has_length):
                changes |= dict.fromkeys(_NO_LENGTH, cancer_mm)
                changes["tissue_length_mm"] = max(cancer_mm, tissue_mm or core.tissue_length_mm)
            if changes:
                self.cores[number] = core.model_copy(update=changes | {"is_corrected": True})


def after_history(
    whole: CaseCore, cores: Sequence[CaseCore], are_sections: bool, history: Iterable[Correction]
) -> SlideState:
    """Return what a slide's cores become under its history. `whole` is a benign finding that names it."""
    state = SlideState(whole, dict(enumerate(cores, 1)), are_sections)
    for action in history:
        state._apply(action)
    return state


def _graded(core: CaseCore, grade: Diagnosis) -> CaseCore:
    """Return a core under a pathologist's diagnosis, without what the model measured of another."""
    score = grade if isinstance(grade, GleasonScore) else None
    isup = score.isup if score else None if grade == ASAP else 0
    changes = {"isup": isup, "possible_isup": (isup or 0,), "gleason_score": score, "score_by_area": None}
    if not score or score != core.gleason_score:
        changes["pattern_percentages"] = None
    if not score:
        changes |= _NO_LENGTH | {"cancer_area_mm2": None}
    return core.model_copy(update=changes | {"is_corrected": True, "is_graded": True})


def _grade_of(core: CaseCore) -> dict[str, object]:
    """Return the fields with which a pathologist's action gives this core's grade to another."""
    grade = {name: getattr(core, name) for name in ("isup", "possible_isup", "gleason_score", "is_graded")}
    return grade | {"is_corrected": True}


def _recounted(count: int | None, before: int, after: int) -> int | None:
    """Return a pathologist's count, now that the slide shows `after` such cores in place of `before`."""
    if not count or after == before:
        return count
    if after > before:
        return count + 1 if count <= before else count
    return (count - 1 if count > before else min(count, after)) or None
