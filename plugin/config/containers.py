"""This module reads the `[containers]` section, and the LIS's list of slides from a table or the API."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import Annotated

from pydantic import PlainValidator

from dicom_io.tables.rows import Row, read_table
from models.case.identity.identifiers import identifier_key
from models.case.identity.labelling import BARCODE_GROUPS, Labelling, OrderLine
from plugin.config.fields import FilePath, Phrases, Section

_HEADERS = {
    "container": "container container_id container_identifier barcode slide slide_id slide_barcode file "
    "file_name filename",
    "accession": "accession accession_number accession_no accession_id case case_id case_number case_no",
    "specimen": "specimen specimen_id part part_id jar",
    "block": "block block_id cassette",
    "level": "level",
    "stain": "stain staining",
    "site": "site biopsy_site specimen_site location",
    "cores": "cores cores_submitted submitted_cores number_of_cores no_of_cores number_of_cores_submitted "
    "core_count n_cores",
}
_NAMES = {field: headers.split() for field, headers in _HEADERS.items()}
_LAYOUTS = [
    set(pair)
    for first, second in (*product(["container"], list(_NAMES)[1:]), ("accession", "specimen"))
    for pair in product(_NAMES[first], _NAMES[second])
]
_FILE_SUFFIX = re.compile(r"(\.ome)?\.(tiff?|svs|ndpi|mrxs|scn|bif|png|jpe?g)$", re.IGNORECASE)
_MOST_CORES = 99


def _parse_pattern(typed: object) -> re.Pattern[str]:
    """Compile the pattern of barcodes, and check that it names only known groups."""
    example = r"'(?P<accession>S\d+-\d+)-(?P<specimen>[A-Z])'"
    try:
        pattern = re.compile(typed if isinstance(typed, re.Pattern) else str(typed).strip())
    except re.error as error:
        raise ValueError(f"it is no regular expression ({error}); write it like {example}") from None
    if not pattern.groupindex or set(pattern.groupindex) - set(BARCODE_GROUPS):
        raise ValueError(f"name its groups {', '.join(BARCODE_GROUPS)} and nothing else, as in {example}")
    return pattern


class Containers(Section):
    """The `[containers]` section, which tells a slide's case, specimen and stain from its identifier."""

    pattern: Annotated[re.Pattern[str], PlainValidator(_parse_pattern)] | None = None
    table: FilePath | None = None
    he_names: Phrases = ()

    def labelling(self) -> Labelling:
        """Return the rules that label slides, reading the order table as it is now."""
        lines = read_order_table(self.table, self.pattern) if self.table else ()
        return Labelling(self.pattern, self.he_names, lines)


def read_order_table(path: Path, pattern: re.Pattern[str] | None) -> tuple[OrderLine, ...]:
    """Read the LIS's table, and fill in what `pattern` reads from each barcode."""
    return _checked(read_table(path, *_LAYOUTS, may_be_empty=True), pattern)


def read_order(
    rows: Iterable[Mapping[str, object]], pattern: re.Pattern[str] | None
) -> tuple[OrderLine, ...]:
    """Read an order from the API, whose rows have the names of OrderLine's fields."""
    texts = ({column: str(value) for column, value in row.items()} for row in rows)
    return _checked((Row(Path("slides"), number, cells) for number, cells in enumerate(texts, 1)), pattern)


def _checked(rows: Iterable[Row], pattern: re.Pattern[str] | None) -> tuple[OrderLine, ...]:
    """Return the rows' distinct order lines.

    A row that is incomplete or contradicts another raises RowError.
    """
    barcodes, lines = Labelling(pattern), []
    said: dict[tuple[str, ...], tuple[object, int]] = {}

    def require_consistency(row: Row, subject: tuple[str, ...], value: object) -> None:
        """Raise RowError if an earlier row gave this subject another value."""
        earlier, number = said.setdefault(subject, (value, row.number))
        if earlier != value:
            raise row.error(f"it contradicts row {number} on the {subject[0]}")

    for row in rows:
        line = barcodes.completed(_line(row))
        if not line.container and not (line.accession and line.specimen):
            raise row.error("it needs a container, or an accession and a specimen")
        if line.container:
            require_consistency(row, ("same container", identifier_key(line.container)), line)
        if line.site and line.accession and line.specimen:
            specimen = identifier_key(line.accession), identifier_key(line.specimen)
            require_consistency(row, ("specimen's site", *specimen), identifier_key(line.site))
        lines.append(line)
    return tuple(dict.fromkeys(lines))


def _line(row: Row) -> OrderLine:
    """Read one row as an order line, under whichever usual headings its table has."""
    column_of = {
        field: next((name for name in names if name in row.cells), field) for field, names in _NAMES.items()
    }
    cores = row.optional(column_of.pop("cores"), _count)
    texts = {field: plain_cell(row[column]) for field, column in column_of.items() if row.has(column)}
    if "container" in texts:
        texts["container"] = _FILE_SUFFIX.sub("", texts["container"])
    return OrderLine(**texts, cores=cores)


def plain_cell(cell: str) -> str:
    """Return a cell without odd spaces and full-width letters, and with 1 for a spreadsheet's 1.0."""
    text = " ".join(unicodedata.normalize("NFKC", cell).replace("\0", "").split())
    return re.sub(r"^(\d+)\.0$", r"\1", text)


def _count(text: str) -> int:
    """Read a number of cores, such as 2 or "2 cores"."""
    match = re.fullmatch(r"(\d+)([.,]0+)?( ?cores?)?", text, re.IGNORECASE)
    if not match or int(match[1]) > _MOST_CORES:
        raise ValueError(f"must be a whole number up to {_MOST_CORES}")
    return int(match[1])
