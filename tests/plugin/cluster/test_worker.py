"""When a worker counts as silent, on a made-up clock: a look each second, and a sign of life every two."""

import pytest

from plugin.cluster.worker import Task, Worker

STALL_S = 10


def longest_silence_s(last_heartbeat_s, signs_s):
    worker, silences_s = Worker("worker", task=Task(None)), []
    for second in range(1, 21):
        worker.grow_older(1.01, min(second, last_heartbeat_s), STALL_S)
        silences_s.append(worker.silence_s)
        if second in signs_s:
            worker.note_life(has_worked=False)
    return max(silences_s)


@pytest.mark.parametrize("last_heartbeat_s", [0, 1, 2])
@pytest.mark.parametrize("first_sign_s", [1, 2])
def test_a_worker_that_unpacks_its_task_is_never_called_stalled(last_heartbeat_s, first_sign_s):
    assert longest_silence_s(last_heartbeat_s, range(first_sign_s, 21, 2)) <= STALL_S / 2


@pytest.mark.parametrize(("last_heartbeat_s", "signs_s"), [(20, range(1, 21, 2)), (1, [1])])
def test_a_hung_task_and_a_stopped_worker_fall_silent(last_heartbeat_s, signs_s):
    assert longest_silence_s(last_heartbeat_s, signs_s) > STALL_S
