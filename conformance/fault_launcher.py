"""Runs gleason-node on a machine that a trial can alter: python -m conformance.fault_launcher serve ...

SIGUSR1 puts this process's clock a year ahead, and SIGUSR2 sets it back. TRIAL_SQLITE, such as 3.34.1, is the
version that SQLite then gives.
"""

import os
import runpy
import signal
import sqlite3
import time

SQLITE_VARIABLE = "TRIAL_SQLITE"
AHEAD, BACK = signal.SIGUSR1, signal.SIGUSR2
_YEAR_S = 365 * 86400

if __name__ == "__main__":
    _true_time, _signals = time.time, [int(BACK)]
    time.time = lambda: _true_time() + _YEAR_S * (_signals[-1] == AHEAD)
    for _number in (AHEAD, BACK):
        signal.signal(_number, lambda number, _: _signals.append(number))
    if _version := os.environ.get(SQLITE_VARIABLE):
        _parts = tuple(map(int, _version.split(".")))
        vars(sqlite3).update(sqlite_version=_version, sqlite_version_info=_parts)
    runpy.run_module("plugin", run_name="__main__")
