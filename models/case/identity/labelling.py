"""Works out what a site's barcodes, and the orders of its LIS, say of a slide."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import BaseModel, ConfigDict

from models.case.identity.identifiers import identifier_key, meant
from models.case.identity.origin import Origin
from models.case.identity.stain_names import is_other_stain

BARCODE_GROUPS = "accession", "specimen", "block", "level", "stain"


class OrderLine(BaseModel):
    """What the LIS knows of one slide or, without a container, of one specimen."""

    model_config = ConfigDict(frozen=True)

    container: str | None = None
    accession: str | None = None
    specimen: str | None = None
    block: str | None = None
    level: str | None = None
    stain: str | None = None
    site: str | None = None
    cores: int | None = None  # submitted in the specimen


@dataclass(frozen=True)
class Labelling:
    """A site's barcode pattern, its names for H&E, and the lines of its LIS's orders."""

    pattern: re.Pattern[str] | None = None
    he_names: Sequence[str] = ()
    lines: Sequence[OrderLine] = ()

    def origin(self, container: str | None, header: Origin) -> Origin:
        """Return where a slide's tissue comes from.

        The LIS overrules the barcode, and the barcode the header.
        """
        origin = header.model_copy(update={"is_other_stain": is_other_stain(header.stain, self.he_names)})
        if barcode := self.read_barcode(container):
            origin = origin.under(self._as_origin(barcode, container))
        if line := self._by_container.get(identifier_key(container)):
            origin = origin.under(self._as_origin(line, container))
        specimen = identifier_key(origin.specimen)
        for line in self.order(origin.accession):
            if specimen and line.site and identifier_key(line.specimen) == specimen:
                return origin.under(Origin(site=line.site))
        return origin

    def read_barcode(self, container: str | None) -> OrderLine | None:
        """Take a barcode apart by the site's pattern, or return None if it does not fit."""
        if not self.pattern or not container:
            return None
        match = self.pattern.fullmatch(container) or self.pattern.search(container)
        if not match:
            return None
        groups = {name: text.strip() or None for name, text in match.groupdict("").items()}
        return OrderLine.model_validate({"container": container, **groups})

    def order(self, accession: str | None) -> Sequence[OrderLine]:
        """Return the LIS's lines for one accession."""
        return self._by_accession.get(identifier_key(accession), ()) if accession else ()

    def is_known(self, container: str | None) -> bool:
        """Tell whether the pattern or the LIS knows this identifier."""
        return bool(self.read_barcode(container)) or identifier_key(container) in self._by_container

    def names_one_slide(self, container: str | None) -> bool:
        """Tell whether the site vouches that no other slide has this identifier.

        A container identifier may also be a block's, or a whole case's.
        """
        barcode = self.read_barcode(container)
        return bool(barcode and barcode.level) or identifier_key(container) in self._by_container

    def completed(self, line: OrderLine) -> OrderLine:
        """Return a line of the LIS with what its barcode adds."""
        barcode = self.read_barcode(line.container) or OrderLine()
        return barcode.model_copy(update=line.model_dump(exclude_none=True))

    def _as_origin(self, line: OrderLine, container: str | None) -> Origin:
        """Turn a barcode's parts, or a line of the LIS, into an origin."""
        return Origin(
            **line.model_dump(include={*BARCODE_GROUPS, "site"}),
            glass=meant(container) if self.names_one_slide(container) else None,
            is_other_stain=is_other_stain(line.stain, self.he_names),
        )

    @cached_property
    def _by_container(self) -> dict[str, OrderLine]:
        return {identifier_key(line.container): line for line in self.lines if line.container}

    @cached_property
    def _by_accession(self) -> dict[str, list[OrderLine]]:
        orders = defaultdict(list)
        for line in map(self.completed, self.lines):
            orders[identifier_key(line.accession)].append(line)
        return dict(orders)
