"""The report is the model's findings with a slide's history applied in order."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from models.case.corrections import CorrectionError
from models.case.features import Feature, not_looked_for
from models.case.identity.identifiers import Patient
from models.case.identity.origin import Scan
from models.case.refusals import check_correction
from models.case.summary import Case, case_report
from models.grading.findings import NOT_LOOKED_FOR
from tests.models.case.cases import by_hand, core, counts, slide
from tests.models.case.histories import (
    assert_numbers_can_be_true,
    random_action,
    random_level,
    suspicious_core,
)
from tests.models.case.test_blocks import stored

TWO_CANCERS = core("3+3", 2, 10), core("4+4", 1, 2.2)
ONE_CANCER = core("3+4", 4, 12), core(tissue_mm=8)
NO_CANCER = core(tissue_mm=12), core(tissue_mm=8)
PNI = Feature.PERINEURAL_INVASION


class Desk:
    """A case in memory, whose slides are corrected as the job store does it."""

    def __init__(self, *slides):
        self.slides, self.actions = list(slides), 0

    def do(self, at=0, **changes):
        self.actions += 1
        action, target = by_hand(number=self.actions, **changes), self.slides[at]
        check_correction(action, target, self.slides)
        self.slides[at] = replace(target, corrections=(*target.corrections, action))
        return self

    def withdraw(self, at, action):
        left = tuple(other for other in self.slides[at].corrections if other is not action)
        self.slides[at] = replace(self.slides[at], corrections=left)

    @property
    def report(self):
        return case_report(Case(self.slides))

    @property
    def case(self):
        return self.report.case


def after(cores, *history):
    desk = Desk(slide("A1-1", "A1", *cores))
    for changes in history:
        desk.do(**changes)
    return desk


def assert_it_holds(action, state):
    """What was entered last is what the slide now says."""
    found = state.cores.get(action.core) if action.core else state.worst
    if action.is_excluded:
        assert found is None if action.core else state.is_excluded
    if action.grade:
        assert str(found.gleason_score or ("ASAP" if found.is_asap else found.status)) == str(action.grade)
    if action.cancer_length_mm:
        of_slide = state.cancer_length_mm or sum(one.cancer_length_mm for one in state.distinct_cores)
        assert (found.cancer_length_mm if action.core else of_slide) == action.cancer_length_mm
    if action.tissue_length_mm:
        assert (found.tissue_length_mm or state.tissue_length_mm) == action.tissue_length_mm
    assert action.positive_cores in (None, state.counts[0])
    assert action.total_cores in (None, state.counts[1])
    assert action.features.items() <= {entry.feature: entry.is_present for entry in state.entries}.items()


def test_any_sequence_of_actions_and_withdrawals_gives_a_report_that_can_be_true():
    seen = Counter()
    for seed in range(150):
        rng = random.Random(seed)
        lengths_mm = rng.sample([2.2, 6, 11, 17], rng.randint(1, 3))
        desk = Desk(
            *(slide(f"A1-{level}", "A1", *random_level(rng, lengths_mm)) for level in (1, 2)),
            slide("B1-1", "B1", *random_level(rng, [3, 9]), serial_sections=seed % 3 == 0),
            slide("C1-1", "C1"),
        )
        untouched = before = desk.report
        for _ in range(25):
            at = rng.choice([0, 0, 0, 1, 2, 3])
            if (history := desk.slides[at].corrections) and rng.random() < 0.2:
                desk.withdraw(at, rng.choice(history))
                seen["withdrawn"] += 1
            else:
                try:
                    desk.do(at, **(changes := random_action(rng)))
                except CorrectionError:
                    seen["refused"] += 1
                    continue
                seen.update(name for name, value in changes.items() if value)
                assert_it_holds(action := desk.slides[at].corrections[-1], desk.slides[at].state)
                with pytest.raises(CorrectionError):
                    desk.do(at, **changes)
                if rng.random() < 0.15:
                    desk.withdraw(at, action)
                    assert desk.report == before
            assert_numbers_can_be_true(before := desk.report)
            blocks = {}
            for listed, one in zip(before.case.slide_list, desk.slides, strict=True):
                if listed.part == "counted":
                    blocks.setdefault((listed.specimen, one.block), []).append(one.state.counts[1])
            assert before.case.total_cores <= sum(map(max, blocks.values()))
        assert Desk(*(replace(one, corrections=()) for one in desk.slides)).report == untouched
    assert len(seen) == 11
    assert min(seen.values()) > 30


@pytest.mark.parametrize(
    ("cores", "history", "score", "numbers", "tissue_mm"),
    [
        (ONE_CANCER, [{"grade": "benign"}, {"core": 2, "grade": "4+4"}], "4+4", (1, 2, None), 20),
        (ONE_CANCER, [{"core": 2, "grade": "4+4"}, {"grade": "benign"}], None, (0, 2, 0), 20),
        (ONE_CANCER, [{"grade": "5+5"}, {"core": 1, "grade": "3+3"}], "3+3", (1, 2, 4), 20),
        (ONE_CANCER, [{"cancer_length_mm": 6}, {"core": 1, "cancer_length_mm": 2}], "3+4", (1, 2, 2), 20),
        (ONE_CANCER, [{"core": 1, "cancer_length_mm": 13}], "3+4", (1, 2, 13), 21),
        (ONE_CANCER, [{"core": 1, "tissue_length_mm": 5}], "3+4", (1, 2, 4), 13),
        (ONE_CANCER, [{"total_cores": 3}, {"core": 2, "is_excluded": True}], "3+4", (1, 2, 4), 12),
        (ONE_CANCER, [{"total_cores": 1}, {"core": 2, "is_excluded": True}], "3+4", (1, 1, 4), 12),
        (ONE_CANCER, [{"positive_cores": 2}, {"core": 1, "grade": "benign"}], "3+4", (1, 2, None), 20),
        (TWO_CANCERS, [{"cancer_length_mm": 2.4}], "4+4", (2, 2, 2.4), 12.2),
        (
            TWO_CANCERS,
            [{"cancer_length_mm": 2.4}, {"core": 1, "is_excluded": True}],
            "4+4",
            (1, 1, None),
            2.2,
        ),
        (NO_CANCER, [{"grade": "3+4", "cancer_length_mm": 2}], "3+4", (1, 2, 2), 20),
        (
            NO_CANCER,
            [{"grade": "3+4", "cancer_length_mm": 2}, {"core": 2, "grade": "3+4"}],
            "3+4",
            (1, 2, 2),
            20,
        ),
        (
            NO_CANCER,
            [{"grade": "3+4", "cancer_length_mm": 2}, {"core": 1, "is_excluded": True}],
            "3+4",
            (1, 1, 2),
            8,
        ),
        (
            NO_CANCER,
            [{"grade": "3+4", "cancer_length_mm": 9}, {"core": 1, "is_excluded": True}],
            "3+4",
            (1, 1, None),
            8,
        ),
        (
            (suspicious_core(), suspicious_core(), core()),
            [{"grade": "4+3"}, {"positive_cores": 3}, {"core": 1, "grade": "benign"}],
            "4+3",
            (2, 3, None),
            30,
        ),
        (NO_CANCER, [{"grade": "4+4"}, {"core": 2, "grade": "3+3"}], "4+4", (2, 2, None), 20),
    ],
)
def test_the_later_action_holds(cores, history, score, numbers, tissue_mm):
    case = after(cores, *history).case
    assert (case.highest_gleason_score and str(case.highest_gleason_score)) == score
    assert (counts(case), case.tissue_length_mm) == (numbers, tissue_mm)


@pytest.mark.parametrize(
    ("history", "obstacle"),
    [
        ([{"is_excluded": True}, {"grade": "4+4"}], "The slide is excluded"),
        ([{"core": 1, "is_excluded": True}, {"core": 1, "grade": "4+4"}], "Core 1 is excluded"),
        ([{"grade": "3+4"}], "says this of the slide already"),
        ([{"total_cores": 2}], "says this of the slide already"),
        ([{"specimen": "a"}], "in specimen A already"),
        ([{"tissue_length_mm": 9}], "Choose the core"),
        ([{"core": 1, "tissue_length_mm": 3}], "less than its 4.0 mm of cancer"),
        ([{"grade": "benign"}, {"features": {PNI: True}}], "no cancer on this slide"),
        ([{"grade": "3+3"}, {"features": {Feature.CRIBRIFORM: True}}], "no cancer with pattern 4"),
    ],
)
def test_a_refusal_says_what_stands_in_the_way(history, obstacle):
    desk = after(ONE_CANCER, *history[:-1])
    with pytest.raises(CorrectionError, match=obstacle):
        desk.do(**history[-1])


def test_a_slide_that_cannot_count_can_only_be_excluded():
    own = slide("A1-1", "A1", core(), patient=Patient("1"), header_accession="S-1")
    for other in (replace(own, patient=Patient("2")), replace(own, header_accession="S-2")):
        desk = Desk(own, own, other)
        with pytest.raises(CorrectionError, match="cannot count"):
            desk.do(2, grade="4+4")
        assert desk.do(2, is_excluded=True).case.status == "benign"


def test_a_total_of_cores_leaves_the_levels_matched():
    first, second = (
        slide("A1-1", "A1", *ONE_CANCER),
        slide("A1-2", "A1", core(tissue_mm=12), core("3+3", 1, 8)),
    )
    assert counts(Desk(first, second).do(0, total_cores=3).case) == (2, 3, 5)


def test_an_immunostain_counts_only_by_a_grade_for_the_whole_slide():
    stained = slide("A1-2", "A1", *ONE_CANCER, origin={"stain": "p63", "is_other_stain": True})
    desk = Desk(stained, slide("A1-1", "A1", *NO_CANCER))
    with pytest.raises(CorrectionError, match="another stain"):
        desk.do(core=1, grade="4+4")
    assert desk.do(grade="4+4").case.highest_isup == 4


def levels(*textures):
    """Each level shows one real core, named by its letter."""
    signatures = (stored(letter, level).signature for level, letter in enumerate(textures))
    return [
        slide(f"A1-{level}", "A1", core("3+4", 4).model_copy(update={"signature": signature}))
        for level, signature in enumerate(signatures, 1)
    ]


@pytest.mark.parametrize("change", [{"grade": "4+4"}, {"core": 1, "grade": "4+4"}, {"total_cores": 2}])
def test_two_moved_levels_count_once_when_one_is_corrected(change):
    desk = Desk(*(slide(f"A1-{level}", "A1", *ONE_CANCER) for level in (1, 2)))
    assert "A1-1 was moved without A1-2" in desk.do(0, specimen="B").case.warnings[0]
    case = desk.do(1, specimen="B").do(0, **change).case
    assert (list(case.specimens), counts(case), case.warnings) == (["B"], (1, 2, 4), [])


def test_a_move_takes_along_the_levels_that_show_the_same_core_and_no_others():
    desk = Desk(*levels("a", "a", "f")).do(0, specimen="B")
    assert [listed.specimen for listed in desk.case.slide_list] == ["B", "B", "A"]
    assert [listed.specimen for listed in desk.do(1, specimen="C").case.slide_list] == ["C", "C", "A"]


def test_a_mislabelled_level_joins_its_own_block_also_with_numbers_for_the_whole_slide():
    first, second = levels("a", "a")
    desk = Desk(first, slide("B1-1", "B1", *second.findings.cores)).do(1, specimen="A")
    assert counts(desk.case) == (1, 1, 4)
    assert counts(desk.do(1, total_cores=2).case) == (1, 2, 4)


def test_of_two_corrected_scans_of_a_slide_the_later_holds():
    scan = slide("A1-1", "A1", *ONE_CANCER, scan=Scan(specimen_uid="1.2"))
    desk = Desk(scan, replace(scan)).do(0, grade="5+5").do(1, grade="3+3")
    assert desk.case.highest_isup == 1
    assert desk.do(0, grade="benign").case.status == "benign"


@pytest.mark.parametrize("cores", [ONE_CANCER, NO_CANCER, (suspicious_core(), core())])
def test_asap_is_a_pathologists_suspicious(cores):
    report = after(cores, {"grade": "ASAP"}).report
    assert (report.case.status, report.case.suspicious_cores) == ("suspicious", 1)
    assert counts(report.case) == (0, 2, None)
    assert "suspicious (ASAP, by a pathologist)" in report.as_text()
    assert report.entered == ["Atypical small acinar proliferation: present in A1-1 (pathologist: ada)"]


def test_what_was_entered_leaves_the_line_of_what_was_not_assessed():
    assert not_looked_for([]) == NOT_LOOKED_FOR
    desk = Desk(slide("A1-1", "A1", *ONE_CANCER), slide("B1-1", "B1", core()))
    desk.do(0, features={PNI: True, Feature.CRIBRIFORM: False}).do(1, features={PNI: False})
    assert desk.report.entered == [
        "Perineural invasion: present in A1-1; absent in B1-1 (pathologist: ada)",
        "Cribriform carcinoma: absent in A1-1 (pathologist: ada)",
    ]
    assert desk.report.closing[0].startswith(
        "Not assessed: extraprostatic extension, intraductal carcinoma, "
    )
    assert desk.do(0, grade="benign").report.entered[0].startswith("Perineural invasion: absent in B1-1 (")


@pytest.mark.parametrize("change", [{"features": {PNI: True}}, {"cancer_length_mm": 2}])
def test_an_action_on_a_cancer_that_is_withdrawn_is_marked_as_void(change):
    desk = after(NO_CANCER, {"core": 1, "grade": "3+4"}, change)
    assert "no longer applies" not in desk.report.as_text()
    desk.withdraw(0, desk.slides[0].corrections[0])
    assert (desk.case.status, desk.report.entered) == ("benign", [])
    assert desk.case.corrections[0].endswith("What this says of cancer no longer applies.")


def test_intraductal_carcinoma_alone_keeps_a_case_from_being_benign_and_pin_does_not():
    assert after(NO_CANCER, {"features": {Feature.INTRADUCTAL: True}}).case.status == "suspicious"
    assert after(NO_CANCER, {"features": {Feature.HIGH_GRADE_PIN: True}}).case.status == "benign"
