"""A case's slides in the order in which they are read: by specimen, block and level."""

from collections.abc import Sequence
from dataclasses import dataclass

from models.case.findings import ListedSlide
from models.case.identity.identifiers import identifier_key, natural_order
from models.case.slides import Role
from plugin.store.case.grades import Grade, differing_reviews, reported_grade
from plugin.store.case.whole_case import WholeCase
from plugin.store.schema import ReviewRow, SlideRow
from plugin.web.reading.blind import awaits_grade


@dataclass(frozen=True)
class PlacedSlide:
    row: SlideRow
    place: ListedSlide

    @property
    def reported(self) -> Grade | None:
        """What the case counts of it."""
        return reported_grade(self.row) if self.place.part == Role.COUNTED else None

    @property
    def differing(self) -> list[ReviewRow]:
        return differing_reviews(self.row, self.place.part)

    @property
    def block(self) -> tuple[str, ...]:
        """As `CaseSlide.block` has it. Without one, its glass."""
        place = self.place
        if place.block or (place.specimen and place.level):
            return identifier_key(place.specimen), identifier_key(place.block)
        return (identifier_key(place.name),)


def in_reading_order(whole: WholeCase) -> list[PlacedSlide]:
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
    blocks: dict[tuple[str, str], list[PlacedSlide]] = {}
    for slide in slides:
        key = identifier_key(slide.place.specimen), identifier_key(slide.place.block)
        blocks.setdefault(key, []).append(slide)
    return list(blocks.values())


def other_levels(slides: Sequence[PlacedSlide], number: int) -> list[PlacedSlide]:
    """The slides of its block that count, whatever is corrected of this one."""
    blocks = [slide.block for slide in slides if slide.row.id == number]
    return [slide for slide in slides if slide.block in blocks and slide.row.id != number and slide.reported]


def next_to_grade(slides: Sequence[PlacedSlide], after: int | None = None) -> int | None:
    """After the last comes the first that was passed over."""
    numbers = [slide.row.id for slide in slides]
    start = numbers.index(after) + 1 if after in numbers else 0
    rows = (slide.row for slide in (*slides[start:], *slides[:start]))
    return next((row.id for row in rows if row.id != after and awaits_grade(row)), None)
