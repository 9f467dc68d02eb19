"""Applies a site's rules on which of the slides that a PACS forwards are prostate biopsies in H&E."""

from collections.abc import Sequence
from typing import NamedTuple

from dicom_io.read.instance import Instance
from dicom_io.read.specimen import description_texts, specimen_texts, stain_texts
from plugin.config.settings import Rules

_TEXTS = {"specimen": specimen_texts, "stain": stain_texts, "description": description_texts}


class Skip(NamedTuple):
    """The rule that a slide is skipped by, and what it found in the header."""

    rule: str
    finding: str  # it quotes the header

    def __str__(self) -> str:
        return f"{self.rule}: {self.finding}"


def why_skipped(instances: Sequence[Instance], rules: Rules) -> Skip | None:
    """Return the first rule that keeps this slide from being assessed, if any does."""
    for rule, texts_of in _TEXTS.items():
        wanted, unwanted = getattr(rules, rule), getattr(rules, f"skip_{rule}")
        if wanted or unwanted:
            text = "; ".join(
                dict.fromkeys(text for instance in instances for text in texts_of(instance.header))
            )
            if text and wanted and not _found(wanted, text):
                return Skip(f"rules.{rule}", f'"{text}" holds none of {", ".join(wanted)}')
            if phrase := _found(unwanted, text):
                return Skip(f"rules.skip_{rule}", f'"{text}" holds {phrase}')
    return None


def _found(phrases: Sequence[str], text: str) -> str | None:
    """Return the first phrase that the text holds. Spaces do not count, so "H & E" is "H&E"."""
    plain = "".join(text.casefold().split())
    return next((phrase for phrase in phrases if "".join(phrase.casefold().split()) in plain), None)
