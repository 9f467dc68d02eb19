import math
from datetime import datetime, timedelta, timezone

import openpyxl

from dicom_io.tables.workbooks import xlsx_file
from models.grading.findings import Status


def written(*values):
    with xlsx_file("Slides", ["=heading"], [values]) as file:
        (heading, *_), cells = openpyxl.load_workbook(file)["Slides"].rows
    assert (heading.value, heading.data_type) == ("=heading", "s")
    return [(cell.value, cell.data_type) for cell in cells]


def test_text_stays_the_text_that_it_was():
    texts = ["=1+1", "@A1", "-2", "007", "1E5", "3/4", "MAR-1", "'x", "#N/A", "TRUE", " Łukasz\n<b>"]
    assert written(*texts) == [(text, "s") for text in texts]


def test_numbers_and_dates_are_typed():
    noon = datetime(2026, 3, 1, 12, tzinfo=timezone(timedelta(hours=2)))
    assert written(0, 1.25, None, math.nan, True, noon, Status.CANCER) == [
        (0, "n"),
        (1.25, "n"),
        (None, "n"),
        (None, "n"),
        (True, "b"),
        (noon.replace(tzinfo=None), "d"),
        ("cancer", "s"),
    ]


def test_what_xml_cannot_hold_is_marked():
    assert written("a\x00b\x1bc\uffff\udc80") == [("a\ufffdb\ufffdc\ufffd\ufffd", "s")]
