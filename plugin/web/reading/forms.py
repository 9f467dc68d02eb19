"""What a pathologist typed becomes a grade or a correction here.

A CorrectionError names the field at fault.
"""

from flask import g, request

from dicom_io.tables.rows import millimetres
from models.case.corrections import ASAP, BENIGN, Correction, CorrectionError
from models.case.features import Feature, presence
from models.case.refusals import MOST_OVER_TISSUE
from models.case.tally import Tally
from models.grading.gleason import ALL_SCORES
from plugin.store.case.grades import slide_state
from plugin.store.schema import ReviewRow, SlideRow

GRADES: dict[str, int | None] = {BENIGN: 0, ASAP: None} | {str(score): score.isup for score in ALL_SCORES}
LONGEST_TEXTS = {"reason": 300, "specimen": 32}
GRADE_CHOICES = [
    (BENIGN, "Benign"),
    (ASAP, "ASAP, suspicious"),
    *((str(score), f"{score}, grade group {score.isup}") for score in ALL_SCORES),
]
TEMPLATE_NAMES = {"grades": GRADE_CHOICES, "longest": LONGEST_TEXTS, "features": list(Feature)}


def typed_review(slide: SlideRow) -> ReviewRow | None:
    """Return the grade in the request's form, or None if the form withdraws it."""
    chosen, length_mm = _grade("grade"), _length_mm("length_mm")
    if not chosen:
        if "go_on" in request.form or "grade" not in request.form:
            raise CorrectionError("grade", "Choose a grade from the list.")
        return None
    if length_mm is not None and bool(length_mm) != bool(GRADES[chosen]):
        problem = (
            "Without cancer there is no length of cancer"
            if length_mm
            else "With cancer, the length cannot be 0"
        )
        raise CorrectionError("length_mm", f"{problem}. Change this, or the grade.")
    # A refusal would tell a blind reader what the model measured.
    tissue_mm = None if g.user.is_blind else Tally.of_slide(slide_state(slide)).tissue_length_mm
    if length_mm and tissue_mm and length_mm > MOST_OVER_TISSUE * tissue_mm:
        raise CorrectionError("length_mm", f"That is far more than the {tissue_mm:.1f} mm of tissue.")
    isup = GRADES[chosen]
    return ReviewRow(isup=isup, gleason_score=chosen if isup else None, cancer_length_mm=length_mm)


def typed_correction() -> Correction:
    """Return the correction in the request's form, as made by the logged-in user."""
    values = {
        "user": g.user.name,
        "core": _count("core"),
        "is_excluded": bool(request.form.get("exclude")),
        "specimen": _text("specimen") or None,
        "grade": _grade("new_grade"),
        "cancer_length_mm": _length_mm("cancer_length_mm"),
        "tissue_length_mm": _length_mm("tissue_length_mm"),
        "features": {feature: _is_present(feature) for feature in Feature if _typed(feature)},
        "positive_cores": _count("positive_cores"),
        "total_cores": _count("total_cores"),
        "reason": _text("reason"),
    }
    correction = Correction.model_validate(values)
    if "specimen" in request.form and not (
        correction.specimen or correction.is_excluded or correction.changes_numbers
    ):
        raise CorrectionError("specimen", "Name the specimen, such as B.")
    if correction_form() == "features" and not correction.features:
        raise CorrectionError("reason", "Choose present or absent for at least one finding.")
    return correction


def correction_form() -> str:
    """Return the name of the form that the request's correction was typed into."""
    by_field = {"exclude": "exclude", "specimen": "move", "new_grade": "correct"} | dict.fromkeys(
        Feature, "features"
    )
    return next((form for field, form in by_field.items() if field in request.form), "correct")


def _is_present(feature: Feature) -> bool:
    """Tell whether a feature's field says that it is present. Raises unless it says that or "absent"."""
    if (chosen := _typed(feature)) not in map(presence, (True, False)):
        raise CorrectionError(feature, "Choose present or absent.")
    return chosen == presence(True)


def _typed(field: str) -> str:
    """Return a field of the form, with each run of white space as one space."""
    return " ".join(request.form.get(field, "").split())


def _text(field: str) -> str:
    """Return a field's printable characters, or raise if it is too long."""
    if len(text := _typed(field)) > LONGEST_TEXTS[field]:
        raise CorrectionError(field, f"Keep it to {LONGEST_TEXTS[field]} characters.")
    return "".join(filter(str.isprintable, text))


def _grade(field: str) -> str | None:
    """Return the grade chosen in a field, or None if it is empty. Raises for one that is not in the list."""
    if (chosen := _typed(field)) and chosen not in GRADES:
        raise CorrectionError(field, "Choose a grade from the list.")
    return chosen or None


def _length_mm(field: str) -> float | None:
    """Return the length typed in a field, or None if it is empty. Raises if it is no length."""
    try:
        return millimetres(typed) if (typed := _typed(field)) else None
    except ValueError:
        raise CorrectionError(field, "Give a length in mm, such as 2.5.") from None


def _count(field: str) -> int | None:
    """Return the whole number typed in a field, or None if it is empty. Raises if it is none."""
    if (typed := _typed(field)) and not (typed.isdecimal() and len(typed) < 5):
        raise CorrectionError(field, "Give a whole number.")
    return int(typed) if typed else None
