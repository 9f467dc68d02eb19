"""The `[containers]` section: how to tell from a slide's identifier what it is."""

import re
from typing import Annotated

from pydantic import PlainValidator

from models.case.identity.labelling import BARCODE_GROUPS, Labelling
from plugin.config.fields import FilePath, Phrases, Section
from plugin.config.order_table import read_order_table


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
