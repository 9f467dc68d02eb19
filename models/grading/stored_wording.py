"""Reads reasons and warnings back from JSON, which keeps their sentences apart from their codes."""

from typing import Any

from models.base.reasons import Reason, ReasonCode, SlideWarning, WarningCode

# The first release stored no codes. These are the starts of all its warnings.
_FIRST_WARNINGS = {
    "Unfamiliar tissue": WarningCode.UNFAMILIAR_TISSUE,
    "Unfamiliar stain": WarningCode.UNFAMILIAR_STAIN,
    "Blur": WarningCode.BLUR,
    "Ink touches": WarningCode.INK,
    "Very little tissue": WarningCode.SCANT_TISSUE,
    "Only": WarningCode.PARTLY_JUDGED,
    "Another level": WarningCode.PARTIAL_LEVEL,
    "The pixels are not square": WarningCode.UNEQUAL_SPACING,
    "There are no heat maps": WarningCode.NO_HEAT_MAPS,
    "No report": WarningCode.NO_REPORT,
}


def with_types(stored: dict[str, Any]) -> dict[str, Any]:
    """Join a stored result's reason and warnings to their codes."""
    typed = dict(stored)
    if isinstance(text := stored.get("reason"), str):
        typed["reason"] = Reason(ReasonCode(stored.get("reason_code") or _first_reason_code(text)), text)
    texts = stored.get("warnings")
    if isinstance(texts, list) and all(isinstance(text, str) for text in texts):
        codes = stored.get("warning_codes") or map(_first_warning_code, texts)
        typed["warnings"] = [
            SlideWarning(WarningCode(code), text) for code, text in zip(codes, texts, strict=True)
        ]
    return typed


def _first_reason_code(text: str) -> ReasonCode:
    """Find the code of a reason that the first release stored."""
    return next((code for code in ReasonCode if text.startswith(code.heading)), ReasonCode.UNREADABLE)


def _first_warning_code(text: str) -> WarningCode:
    """Find the code of a warning that the first release stored."""
    for start, code in _FIRST_WARNINGS.items():
        if text.startswith(start):
            return code
    raise ValueError(f"the warning {text!r} has no code")
