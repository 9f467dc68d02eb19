"""A case's slides are put here in the order in which they are read: by specimen, block and level."""

from collections.abc import Sequence
from dataclasses import dataclass

from models.case.findings import ListedSlide
from models.case.history import SlideState
from models.case.identity.identifiers import identifier_key, natural_order
from models.case.slides import Role
from plugin.store.case.grades import Grade, reported_grade, slide_state
from plugin.store.case.status import objecting_reviews
from plugin.store.case.whole_case import WholeCase
from plugin.store.schema import ReviewRow, SlideRow
from plugin.web.reading.blind import awaits_grade, hides_slide


@dataclass(frozen=True)
class PlacedSlide:
    """This is a stored slide, with the place and role that the case's report gives it."""

    row: SlideRow
    place: ListedSlide

    @property
    def reported(self) -> Grade | None:
        """Return the grade that the case counts for this slide, or None if the slide does not count."""
        return reported_grade(self.row) if self.place.part == Role.COUNTED else None

    @property
    def state(self) -> SlideState:
        """Return the slide's findings with its history of corrections applied."""
        return slide_state(self.row)

    @property
    def differing(self) -> list[ReviewRow]:
        """Return the readers' grades of this slide that differ from the report, unless it is hidden."""
        return [] if hides_slide(self.row) else objecting_reviews(self.row, self.place.part)

    @property
    def block(self) -> tuple[str, ...]:
        """Return the key of the slide's block, or of its own name if it has no block."""
        place = self.place
        if place.block or (place.specimen and place.level):
            return identifier_key(place.specimen), identifier_key(place.block)
        return (identifier_key(place.name),)


def in_reading_order(whole: WholeCase) -> list[PlacedSlide]:
    """Return a case's slides by specimen, block, level and name. Those without a specimen come last."""
    rows = {row.id: row for row in whole.slides}
    slides = [
        PlacedSlide(rows[place.number], place) for place in whole.report.case.slide_list if place.number
    ]

    def order(slide: PlacedSlide) -> list[object]:
        place = slide.place
        names = place.specimen, place.block, place.level, place.name
        return [not place.specimen, *(natural_order(name or "") for name in names)]

    return sorted(slides, key=order)


def by_block(slides: Sequence[PlacedSlide]) -> list[list[PlacedSlide]]:
    """Group slides by their specimen and block, keeping their order."""
    blocks: dict[tuple[str, str], list[PlacedSlide]] = {}
    for slide in slides:
        key = identifier_key(slide.place.specimen), identifier_key(slide.place.block)
        blocks.setdefault(key, []).append(slide)
    return list(blocks.values())


def other_levels(slides: Sequence[PlacedSlide], number: int) -> list[PlacedSlide]:
    """Return the other slides of this slide's block that count in the report or, if hidden, may count."""
    blocks = [slide.block for slide in slides if slide.row.id == number]
    levels = [slide for slide in slides if slide.block in blocks and slide.row.id != number]
    return [
        slide for slide in levels if (awaits_grade(slide.row) if hides_slide(slide.row) else slide.reported)
    ]


def next_to_grade(slides: Sequence[PlacedSlide], after: int | None = None) -> int | None:
    """Return the number of the next slide that awaits the user's grade, or None.

    After the last comes the first that was passed over.
    """
    numbers = [slide.row.id for slide in slides]
    start = numbers.index(after) + 1 if after in numbers else 0
    rows = (slide.row for slide in (*slides[start:], *slides[:start]))
    return next((row.id for row in rows if row.id != after and awaits_grade(row)), None)
