"""This module reads a Structured Report back as a PACS would, with pydicom alone."""

from collections.abc import Iterator

from pydicom import Dataset

_TRACKING_IDENTIFIER, _MEASUREMENT_GROUP = "112039", "125007"


def report_groups(report: Dataset) -> dict[str, list[tuple[str, str]]]:
    """Return the names and values of each measurement group's findings, by the group's title."""
    groups = {}
    for group in _items(report):
        if _code(group) == _MEASUREMENT_GROUP:
            items = [item for item in group.ContentSequence if item.ValueType in ("TEXT", "CODE", "NUM")]
            title = next(item.TextValue for item in items if _code(item) == _TRACKING_IDENTIFIER)
            groups[title] = [
                (item.ConceptNameCodeSequence[0].CodeMeaning, _value(item))
                for item in items
                if item.RelationshipType == "CONTAINS"
            ]
    return groups


def _items(parent: Dataset) -> Iterator[Dataset]:
    """Yield all content items under this one, at any depth."""
    for item in parent.get("ContentSequence") or ():
        yield item
        yield from _items(item)


def _code(item: Dataset) -> str | None:
    """Return the code of an item's concept name, if it has one."""
    return str(item.ConceptNameCodeSequence[0].CodeValue) if "ConceptNameCodeSequence" in item else None


def _value(item: Dataset) -> str:
    """Return a NUM, TEXT or CODE item's value as text."""
    if item.ValueType == "NUM":
        measured = item.MeasuredValueSequence[0]
        return f"{float(measured.NumericValue):g} {measured.MeasurementUnitsCodeSequence[0].CodeValue}"
    return str(item.TextValue if item.ValueType == "TEXT" else item.ConceptCodeSequence[0].CodeMeaning)
