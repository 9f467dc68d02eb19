"""Writes segments as an HL7 message, and reads an acknowledgement."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import hl7

Value = str | Sequence[str]  # one text, or a field's components

_DELIMITERS = "|^~\\&"
_DELETE = '""'  # tells the receiver to delete what it has in that field
_LONGEST_EXPLANATION = 500
# ERR-1 is where versions before 2.5 explain.
_EXPLAINING_FIELDS = {"MSA": (3, 6), "ERR": (1, 3, 7, 8)}

hl7.util.logger.disabled = True  # it quotes a field that it cannot unescape, which may name a patient


class Acknowledgement(NamedTuple):
    """What an LIS answers to a message: MSA-1, MSA-2, its reasons in words, and its codes of table 0357."""

    code: str
    control_id: str
    explanation: str
    error_codes: frozenset[str]


def encode(segments: Sequence[tuple[str, Mapping[int, Value]]]) -> str:
    """Return the text of a message. Each segment is given as its name, and its fields by their numbers."""
    message = hl7.Message()
    for name, fields in segments:
        start = (name, _DELIMITERS[0], _DELIMITERS[1:]) if name == "MSH" else (name,)
        message.append(segment := message.create_segment([message.create_field([text]) for text in start]))
        for number, value in fields.items():
            for position, text in enumerate([value] if isinstance(value, str) else value, 1):
                if text:
                    segment.assign_field(_escaped(message, text), number, 1, position)
    return str(message)


def read_acknowledgement(text: str) -> Acknowledgement | None:
    """Parse an LIS's answer, or return None if it is no acknowledgement."""
    try:
        message = hl7.parse("\r".join(filter(None, text.replace("\n", "\r").split("\r"))))
        answer = message.segment("MSA")
        explanations = (
            message.unescape(_field(segment, number)).strip("^& ")
            for segment in message
            for number in _EXPLAINING_FIELDS.get(str(segment[0]), ())
        )
        explanation = " ".join("; ".join(dict.fromkeys(filter(None, explanations))).split())
    except (hl7.ParseException, AssertionError, LookupError, ValueError):
        return None
    coded = [_field(answer, 6), *(_field(segment, 3) for segment in message if str(segment[0]) == "ERR")]
    return Acknowledgement(
        _field(answer, 1).upper(),
        _field(answer, 2),
        explanation[:_LONGEST_EXPLANATION],
        frozenset(code.partition("^")[0] for code in coded),
    )


def _field(segment: hl7.Segment, number: int) -> str:
    """Return a field as it is written, or an empty text if the segment ends before it."""
    return str(segment[number]).strip() if number < len(segment) else ""


def _escaped(message: hl7.Message, text: str) -> str:
    """Escape the delimiters and control characters in a text.

    The library gets the delimiters alone: it would also escape letters beyond ASCII, and not as UTF-8.
    """

    def escaped(letter: str) -> str:
        if text == _DELETE or unicodedata.category(letter) in ("Cc", "Zl", "Zp"):
            return f"\\X{letter.encode().hex().upper()}\\"
        return str(message.escape(letter)) if letter in _DELIMITERS else letter

    return "".join(map(escaped, text))
