import subprocess
import sys

import pytest
from sqlalchemy import create_engine
from sqlalchemy.exc import OperationalError

from plugin.config.process import kind_of
from tests.support import ROOT

FULL_DISK = """
import logging
from plugin.config.process import keep_values_out_of_logs, set_up_process
set_up_process()
keep_values_out_of_logs()
try:
    try:
        with open("/dev/full", "w") as file:
            file.write("x")
    except OSError as error:
        raise ValueError("Secret" + "^Name") from error
except ValueError:
    logging.getLogger("plugin").exception("A step failed")
"""


def test_the_log_names_a_full_disk_and_withholds_the_errors_text():
    log = subprocess.run([sys.executable, "-c", FULL_DISK], capture_output=True, text=True, cwd=ROOT).stderr
    assert "ValueError, errno 28 (ENOSPC): No space left on device" in log
    assert "Secret^Name" not in log


def test_a_full_job_store_is_named_by_sqlites_code():
    with create_engine("sqlite://").connect() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        with pytest.raises(OperationalError) as caught:
            connection.exec_driver_sql("CREATE TABLE secret (name)")
    assert kind_of(caught.value) == "OperationalError, SQLITE_FULL"
