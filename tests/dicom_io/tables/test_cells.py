import pytest
from hypothesis import given
from hypothesis import strategies as st

from dicom_io.tables.cells import as_cell, from_cell


@pytest.mark.parametrize("text", ["=1+1", " @A1", "\t-2", "007", "1E5", "3/4", "MAR-1", "'x"])
def test_what_a_spreadsheet_would_change_is_marked_as_text(text):
    assert as_cell(text) == f"'{text}"


@given(st.text("'=+ 07aM"))
def test_the_mark_comes_off_again(text):
    assert from_cell(as_cell(text)) == text
