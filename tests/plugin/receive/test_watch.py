"""The watch, step by step, with a real job store and an archive on loopback."""

import time
from contextlib import ExitStack, closing
from datetime import date, timedelta

import pytest
from werkzeug import Response

from conformance.archive import Archive
from conformance.node_process import NodeProcess
from conformance.pacs import CASE_SUMMARY, Pacs
from plugin.config.settings import Settings, SettingsError
from plugin.config.settings_file import load_settings
from plugin.receive.intake import Intake
from plugin.receive.transfers import Transfers
from plugin.receive.watch import poller
from plugin.receive.watch.watcher import Watcher
from plugin.store.folder.data_folder import claim_data_folder
from plugin.store.schema import State
from plugin.store.store import JobStore
from tests.support import identity_with, row_of, small_drawing, small_slide, wait_until

TODAY = date(2025, 6, 15)
PIXELS = small_drawing()[:256, :256]


class Site(ExitStack):
    def __init__(self, folder, protocol):
        super().__init__()
        self.folder, self.today = folder, TODAY
        self.archive = self.enter_context(Archive(most_matches=2))
        self.source = self.archive.url if protocol == "web" else self.archive.address
        self.data = self.enter_context(claim_data_folder(folder / "data"))
        self.store = self.enter_context(closing(JobStore(self.data.job_store)))

    def scan(self, name, days_ago=0, **attributes):
        attributes = {"StudyDate": f"{TODAY - timedelta(days_ago):%Y%m%d}", "SeriesDate": ""} | attributes
        identity = identity_with(name, **attributes)
        self.archive.add(small_slide(self.folder / name, identity, PIXELS))
        return identity

    def run(self, rules=None, looks_for_rescans=False, **watch):
        """As a node that has just started. Gives the slides of which something was fetched, in order."""
        watch = {
            "source": self.source,
            "poll_seconds": 1e-6,
            "look_back_days": 400,
            "backfill_free_gb": 0,
        } | watch
        settings = Settings(watch=watch, rules=rules or {}, min_free_gb=0)
        intake, transfers = (
            Intake(settings, self.data, self.store.jobs),
            Transfers(self.data.incoming, 0, lambda: True),
        )
        self.watcher = Watcher(settings, self.store, intake, transfers, lambda: True)
        self.watcher.poller.today = lambda: self.today
        self.archive.retrieved.clear()
        self.watcher.poller.poll()
        self.watcher.poller.sweep()
        while (
            self.store.watching.place(self.source, self.today).sweep_at and not self.watcher.poller.problems
        ):
            self.watcher.poller.sweep()
        if looks_for_rescans:
            self.watcher.poller.look_for_rescans()
        for _ in range(8):
            self.watcher.poller.list_backfill()
            self.watcher.fetcher.step()
        names = {instance.SOPInstanceUID: instance.ContainerIdentifier for instance in self.archive.instances}
        return [names[sop_uid] for sop_uid in self.archive.retrieved]

    def slides(self):
        return {slide.container_id: slide for slide in map(self.store.jobs.slide, range(1, 9)) if slide}

    def finish_the_work(self):
        for slide in self.slides().values():
            self.store.jobs.move(slide, State.SKIPPED)


@pytest.fixture(params=["dimse", "web"])
def site(request, tmp_path, monkeypatch):
    monkeypatch.setattr(poller, "REST_PER_WORK", 0)
    with Site(tmp_path, request.param) as site:
        yield site


def same_case(identity):
    return {
        keyword: identity[keyword].value
        for keyword in ("StudyInstanceUID", "StudyDate", "PatientID", "AccessionNumber")
    }


def test_new_slides_are_fetched_once_and_old_ones_only_when_their_study_gets_another(site):
    old = site.scan("old", 300)
    site.scan("last-week", 3)
    site.scan("today")
    assert site.run() == ["today"] * 2
    assert site.run() == []

    site.scan("late", 200)
    site.scan("recut", **same_case(old))
    assert sorted(site.run()) == sorted(["late", "old", "recut"] * 2)
    assert {name: len(slide.instances) for name, slide in site.slides().items()} == dict.fromkeys(
        ("today", "late", "old", "recut"), 2
    )
    assert list(site.data.incoming.iterdir()) == []


def test_neither_a_report_in_an_old_study_nor_a_deletion_here_makes_it_fetch(site):
    old, new = site.scan("old", 30), site.scan("new")
    site.run()
    site.store.changes.delete_slide(site.slides()["new"], site.data.notes.add_unfiled)
    for study in (old, new):
        site.scan(f"report-{study.ContainerIdentifier}", **same_case(study))
        for instance in site.archive.instances[-2:]:
            instance.Modality = "SR"
    assert site.run() == []


def test_it_catches_up_after_a_long_pause_and_says_when_the_pacs_is_down(site):
    site.run(look_back_days=0)
    site.scan("meanwhile", -20)
    site.today += timedelta(60)
    with site.archive.down():
        assert site.run(look_back_days=0) == []
    assert "does not answer" in site.watcher.problems()[0]
    assert site.run(look_back_days=0) == ["meanwhile"] * 2
    assert site.watcher.problems() == []


def test_a_slide_that_the_rules_skip_costs_its_smallest_instance_once(site):
    site.scan("skin", StudyDescription="Skin, left arm")
    site.archive.instances[0].NumberOfFrames = 2
    assert site.run({"skip_description": ["skin"]}) == ["skin"]
    assert site.archive.retrieved == [site.archive.instances[1].SOPInstanceUID]
    site.scan("prostate", **same_case(site.archive.instances[0]))
    assert site.run({"skip_description": ["skin"]}) == ["prostate"] * 2
    assert list(site.slides()) == ["prostate"]


def test_a_slide_that_is_withheld_is_shown_counts_in_its_case_and_is_tried_again(site, monkeypatch):
    stuck = site.scan("stuck")
    site.scan("fine", **same_case(stuck))
    site.archive.withholds = lambda instance: instance.ContainerIdentifier == "stuck"
    assert site.run() == ["fine"] * 2
    assert "1 studies wait to be fetched" in site.watcher.problems()[0]
    assert site.store.worklist.case(1).awaited_series == [stuck.SeriesInstanceUID]
    site.archive.withholds, later = lambda instance: False, time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert site.run() == ["stuck"] * 2
    assert (site.watcher.problems(), site.store.worklist.case(1).awaited_series) == ([], [])


@pytest.mark.parametrize("refuses_more", [False, True])
@pytest.mark.parametrize(
    "times", [("0800", "080000.5", "120000", "235959.9"), ("",) * 4], ids=["timed", "untimed"]
)
def test_a_day_over_the_limit_is_split(site, times, refuses_more):
    site.archive.refuses_more = refuses_more
    for number, time_of_day in enumerate(times):
        site.scan(f"s{number}", StudyTime=time_of_day, AccessionNumber=f"S-{number}")
    assert sorted(site.run(look_back_days=0)) == sorted(["s0", "s1", "s2", "s3"] * 2)
    assert site.watcher.problems() == []


def test_a_day_that_cannot_be_split_is_shown_and_holds_back_no_other(site):
    site.archive.refuses_more = True
    for name in "abc":
        site.scan(name, StudyTime="", AccessionNumber=name)
    site.scan("tomorrow", -1)
    assert site.run(look_back_days=0) == ["tomorrow"] * 2
    assert f"studies of {TODAY}" in site.watcher.problems()[0]


def test_an_archive_that_refuses_every_search_is_not_asked_on_and_on(site):
    asked = []
    site.source = site.archive.url
    site.archive.intercept = lambda request: asked.append(request) or Response(status=403)
    site.run()
    assert "HTTP 403" in site.watcher.problems()[0]
    assert len(asked) < 10


@pytest.mark.parametrize("level", ["SERIES", "IMAGE"])
def test_a_list_that_ends_early_keeps_the_case_partial_until_the_rest_has_come(site, monkeypatch, level):
    first = site.scan("a")
    site.scan("b", **same_case(first))
    site.archive.limits[level] = 1
    assert site.run(look_back_days=0)
    assert "lists only" in site.watcher.problems()[0]
    assert site.store.worklist.case(1).awaited_series
    site.archive.limits, later = {}, time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    site.run(look_back_days=0)
    assert [len(slide.instances) for slide in site.slides().values()] == [2, 2]
    assert (site.watcher.problems(), site.store.worklist.case(1).awaited_series) == ([], [])


def test_results_past_the_limit_do_not_make_a_case_partial(site):
    first = site.scan("slide")
    for name in "abc":
        site.scan(name, **same_case(first))
    for instance in site.archive.instances[2:]:
        instance.Modality = "SR"
    site.archive.limits["SERIES"] = 2
    assert site.run(look_back_days=0) == ["slide"] * 2
    assert (site.watcher.problems(), site.store.worklist.case(1).awaited_series) == ([], [])


@pytest.mark.parametrize(("days_ago", "keeps_series"), [(0, False), (0, True), (9, False)])
def test_a_rescan_that_replaces_as_many_instances_is_fetched_once(site, days_ago, keeps_series):
    first, watch = site.scan("first", days_ago), {"looks_for_rescans": True, "look_back_days": 10}
    site.run(**watch)
    site.archive.instances.clear()
    site.scan("rescan", **same_case(first))
    for instance in site.archive.instances if keeps_series else ():
        instance.SeriesInstanceUID = first.SeriesInstanceUID
    assert site.run(**watch) == ["rescan"] * 2
    assert site.run(**watch) == []


def test_a_study_without_a_date_is_fetched_unless_its_series_shows_it_to_be_old(site):
    for name, series_date in (("old", "20200101"), ("unknown", "")):
        site.scan(name, StudyDate="", SeriesDate=series_date, AccessionNumber=f"S-{len(name)}")
    assert site.run(look_back_days=9) == ["unknown"] * 2
    site.scan("later", StudyDate="", SeriesDate="20200101", AccessionNumber="S-1")
    assert site.run(look_back_days=9) == ["later"] * 2


def test_a_clock_that_ran_ahead_hides_no_new_study(site):
    site.today += timedelta(365)
    site.run(look_back_days=0)
    site.today = TODAY
    site.scan("new")
    assert site.run(look_back_days=0) == ["new"] * 2


def test_the_backfill_goes_a_slide_at_a_time_behind_routine_work(site):
    first = site.scan("a", 10)
    site.scan("b", **same_case(first))
    site.scan("too-old", 40)
    site.scan("routine")
    span = {"backfill_since": TODAY - timedelta(20), "look_back_days": 15}
    turns = []
    for _ in range(4):
        turns.append(site.run(**span) + site.run(**span))
        site.finish_the_work()
    assert turns == [["routine"] * 2, ["a"] * 2, ["b"] * 2, []]
    assert site.run(**span | {"backfill_since": TODAY - timedelta(45), "backfill_free_gb": 1e9}) == []
    assert "waits for disk space" in site.watcher.problems()[0]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ('source = "archive"', "names no destination"),
        ('source = "https://h"\nmove = true', "without move"),
        ('source = "A@h:1"\nbackfill_since = "1/2/2024"', "YYYY-MM-DD"),
        ('source = "A@h:1"\nbackfill_until = 2024-01-01', "needs a backfill_since"),
        ('sorce = "A@h:1"', "did you mean source"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, lines, cause):
    (tmp_path / "node.toml").write_text(f"[watch]\n{lines}")
    with pytest.raises(SettingsError, match=cause):
        load_settings(tmp_path / "node.toml")


@pytest.mark.long
def test_a_node_delivers_what_it_finds_by_c_move_but_keeps_the_backfill_to_itself(tmp_path):
    today = time.strftime("%Y%m%d")
    past, new = (
        identity_with("past", StudyDate="20240102", SeriesDate=""),
        identity_with("new", StudyDate=today),
    )
    with Archive() as archive, Pacs() as pacs:
        (tmp_path / "node.toml").write_text(
            f'quiet_seconds = 0.5\ncase_quiet_seconds = 1\npacs = "{pacs.address}"\n'
            f'[watch]\nsource = "{archive.address}"\nmove = true\npoll_seconds = 1\nlook_back_days = 0\n'
            "backfill_since = 2024-01-01\nbackfill_until = 20240103\nbackfill_free_gb = 0"
        )
        archive.add(small_slide(tmp_path / "past", past))
        with NodeProcess(tmp_path / "data", "--config", tmp_path / "node.toml") as node:
            archive.move_ports["GLEASON"], admin = node.dicom_port, node.visitor()
            wait_until(lambda: "kept on the node" in row_of(admin, "past"), 300)
            archive.add(small_slide(tmp_path / "new", new))
            assert pacs.reports(new.StudyInstanceUID, 1, 300, CASE_SUMMARY)
            assert pacs.objects(past.StudyInstanceUID) == []
            assert 'gleason_watch_waiting_studies{kind="backfill"} 0.0' in node.get("/metrics")[1]
            admin.post(f"/slides/{admin.worklist(q='past')[0]['number']}/resend")
            assert pacs.reports(past.StudyInstanceUID, 1, 60)
        assert len(archive.retrieved) == len(set(archive.retrieved)) == 4
