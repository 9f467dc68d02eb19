"""This module reads the `[second_read]` section, and signed diagnoses from the LIS's table or the API."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from dicom_io.tables.grades import GRADE_COLUMNS, has_diagnosis, row_diagnosis, specimen_name
from dicom_io.tables.headings import chosen_columns
from dicom_io.tables.rows import Row, RowError, patient_key, read_rows, read_table
from models.base.errors import DataError
from models.case.diagnoses import Grade, SignedSpecimen, SignOut, worst_of
from models.case.identity.identifiers import identifier_key, meant
from plugin.config.containers import plain_cell
from plugin.config.fields import Amount, FilePath, Phrases, Section

_ROUNDED_NUMBER = r"\d[.,]\d+e\+?\d+"  # as Excel shows a long one
_Listed = tuple[Row, Grade | None]  # None where the row has no diagnosis that can be read


class SecondRead(Section):
    """The `[second_read]` section: where diagnoses come from, and what the site wants to be told of."""

    table: FilePath | None = None
    columns: Phrases = ()
    cancer_only: bool = False
    overdue_hours: Amount = 24

    def read_table(self, path: Path) -> "SignedTable":
        """Read the LIS's table of diagnoses. A faulty row is named, and holds up no other."""
        layouts = ({"case"} | columns for columns in GRADE_COLUMNS)
        rows = read_table(path, *layouts, columns=chosen_columns(self.columns), may_be_empty=True)
        cases: dict[tuple[str, str], list[_Listed]] = defaultdict(list)
        faults = []
        for row in rows:
            try:
                listed = cases[_accession_key(row), patient_key(_cell(row, "patient"))]
                listed.append((row, None))
                if has_diagnosis(row):
                    listed[-1] = row, row_diagnosis(row)
            except RowError as error:
                faults.append(str(error))
        signed = [listed for listed in _by_patient(cases) if any(grade for _, grade in listed)]
        return SignedTable([_sign_out(listed) for listed in signed], faults)


class SignedTable(NamedTuple):
    """The diagnoses in the LIS's table, and a line on each row that cannot be read."""

    sign_outs: list[SignOut]
    faults: list[str]


def read_sign_out(specimens: Iterable[Mapping[str, str]], patient_id: str | None) -> SignOut:
    """Read a diagnosis from the API, whose rows have the table's columns, or name each faulty row.

    Beside a row with a diagnosis, one without that key is still to be signed.
    """
    rows = [
        Row(Path("specimens"), number, {"patient": patient_id or "", **cells})
        for number, cells in enumerate(specimens, 1)
    ]
    if not any("diagnosis" in row.cells for row in rows):
        raise DataError("no specimen has a diagnosis")
    grades = read_rows(rows, lambda row: row_diagnosis(row) if "diagnosis" in row.cells else None)
    return _sign_out(list(zip(rows, grades, strict=True)))


def _accession_key(row: Row) -> str:
    """Return the key of a row's accession, or raise RowError if it has none."""
    if re.fullmatch(_ROUNDED_NUMBER, accession := row.required("case"), re.IGNORECASE):
        raise row.error(f"{row.heading('case')} is {accession!r}, a number that a spreadsheet has rounded")
    if not (key := identifier_key(meant(_cell(row, "case")))):
        raise row.error(f"{row.heading('case')} is {accession!r}, which is no accession")
    return key


def _by_patient(
    cases: Mapping[tuple[str, str], list[_Listed]],
) -> list[list[_Listed]]:
    """Return the rows of each case. Rows without a patient join those of their accession's only patient."""
    patients: dict[str, list[str]] = defaultdict(list)
    for accession, patient in cases:
        patients[accession] += [patient] if patient else []
    joined: dict[tuple[str, str], list[_Listed]] = defaultdict(list)
    for (accession, patient), listed in cases.items():
        joined[accession, patients[accession][0] if len(patients[accession]) == 1 else patient] += listed
    return list(joined.values())


def _sign_out(listed: list[_Listed]) -> SignOut:
    """Make one sign-out of a case's rows.

    Of several rows for one specimen, the most severe counts. A faulty one could be that, so then none does.
    """
    names: dict[str, str | None] = {}
    grades, faulty = defaultdict(list), set()
    for row, grade in listed:
        name = specimen_name(_cell(row, "specimen"))
        names.setdefault(identifier_key(name), name or None)
        grades[identifier_key(name)].append(grade)
        if not grade and has_diagnosis(row):
            faulty.add(identifier_key(name))
    if len(grades) > 1 and not any(grades.get("", [])):  # a heading above its specimens
        names.pop("", None)
    specimens = tuple(
        SignedSpecimen(name, None if key in faulty else worst_of(grades[key])) for key, name in names.items()
    )
    patient_id = next(filter(None, (_cell(row, "patient") for row, _ in listed)), "")
    return SignOut(_cell(listed[0][0], "case"), specimens, patient_id)


def _cell(row: Row, column: str) -> str:
    """Return an identifier as it was meant, or an empty text if the row has none."""
    return plain_cell(row[column]) if row.has(column) else ""
