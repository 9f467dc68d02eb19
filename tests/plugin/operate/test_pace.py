from types import SimpleNamespace

import pytest

from plugin.config.accounts import Role
from plugin.operate import pace
from plugin.store.store import JobStore


@pytest.mark.parametrize("event", ["a change in the store", "work in hand"])
def test_a_resting_node_looks_for_work_seldom_until_something_happens(tmp_path, monkeypatch, event):
    store, now, work = JobStore(tmp_path / "jobs.sqlite"), [100.0], []
    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: now[0]))
    activity = pace.Activity(tmp_path / "jobs.sqlite", lambda: bool(work))
    activity.look()
    assert activity.is_due(now[0])
    now[0] += 60
    store.users.all()
    activity.look()
    assert [activity.is_due(now[0] - ago_s) for ago_s in (0.2, 2)] == [False, True]
    if event == "work in hand":
        work.append("a transfer")
    else:
        store.users.put("someone", Role.ADMIN, "a long password")
    activity.look()
    assert activity.is_due(now[0])
    store.close()
