"""Turns pairs of a diagnosis and a result into the predictions that `evaluate` and `calibrate` work on."""

from collections import Counter
from typing import Any

from dicom_io.tables.rows import patient_key
from models.base.errors import DataError
from models.grading.decision import ModelIdentity
from training.data.predictions import Declined, Prediction, Predictions, Unit, circumstances_of, papers_isup
from training.data.seen import Seen
from training.evaluate.archive.candidates import Candidate
from training.evaluate.archive.join import Joined
from training.evaluate.archive.truth import Truth

_LEAST_UNIQUE_LETTERS = 16  # a shorter name of a slide may be some patient's number by chance


def model_of(joined: Joined) -> ModelIdentity | None:
    """Return the model behind the results, or None if no slide was assessed.

    Raises DataError if nothing is joined, or if figures would mix models.
    """
    if not joined.pairs:
        rows = [f"row {entry.row}, {entry.name}: {entry.why}" for entry in joined.unmatched if entry.row]
        results = [f"result {entry.name}: {entry.why}" for entry in joined.unmatched if not entry.row]
        lines = ["no row of the table matches a result; --column names the column to join by. For example:"]
        raise DataError("\n".join([*lines, *rows[:3], *results[:3]]))
    identities = _identities(joined)
    models = Counter(identity.id for identity in identities)
    if len(models) > 1:
        counts = ", ".join(f"{model} ({count} slides)" for model, count in models.most_common())
        raise DataError(f"the results are of several models: {counts}; analyse all with one")
    return max(identities, key=lambda identity: identity.limits is not None, default=None)


def cautions_of(joined: Joined) -> list[str]:
    """Return a warning if any results are of a release that knew no suspicious cores."""
    if not (count := sum(identity.limits is None for identity in _identities(joined))):
        return []
    return [
        f"{count} slides were assessed by an earlier release, which called none suspicious. "
        "Run analyze --again for the figures of this one."
    ]


def _identities(joined: Joined) -> list[ModelIdentity]:
    """Return the model of each slide that counts."""
    return [slide.model for _, candidate in joined.pairs for slide in candidate.slides]


def joined_predictions(joined: Joined, unit: Unit, seen: Seen, is_test: bool) -> Predictions:
    """Return the predictions of the joined rows, each marked if the model learned from it.

    With a split, a test takes the test rows, and a calibration the others if they are new to the model.
    """
    rows = [(truth, _prediction(truth, found, seen, is_test)) for truth, found in joined.pairs]
    test = [row for truth, row in rows if truth.is_test]
    training = [row for truth, row in rows if not truth.is_test]
    if both := sorted({row.patient for row in test} & {row.patient for row in training}):
        raise DataError(f"a leak: both training and test have the patients {', '.join(both)}")
    takes_training = training and not is_test and not any(row.is_learned for row in training)
    predictions = Predictions.of(training if takes_training else test or training, None, unit)
    return predictions.made_by(model) if (model := model_of(joined)) else predictions


def _prediction(truth: Truth, found: Candidate, seen: Seen, is_test: bool) -> Prediction | Declined:
    """Set a result beside its diagnosis. Of several slides, the worst gives the probabilities."""
    patient = truth.patient or patient_key(found.patient_id or found.accession or truth.name)
    slides = sorted(
        found.slides,
        key=lambda slide: (
            slide.findings.status.severity,
            slide.findings.isup or 0,
            slide.findings.cancer_probability,
        ),
        reverse=True,
    )
    # Where a data set names no patients, the model knows each slide as a patient.
    names = [
        patient,
        *(patient_key(name) for name in found.identifiers if len(name) >= _LEAST_UNIQUE_LETTERS),
    ]
    images = [slide.fingerprint for slide in slides if slide.fingerprint]
    circumstances: dict[str, Any] = circumstances_of(truth.grade) | {
        "source": truth.source,
        "scanner": truth.scanner or " + ".join(sorted({slide.scanner for slide in slides} - {""})),
        "is_learned": seen.holds(names, images, calibration_too=is_test),
        "shown": tuple(slide.shown for slide in slides),
    }
    if found.isup is None and not found.is_suspicious:
        return Declined(truth.name, patient, truth.grade.isup, found.reason, **circumstances)
    isup = found.isup
    if found.is_suspicious:
        isup = max(papers_isup(slide.findings, slide.model.cancer_threshold) or 0 for slide in slides)
    return Prediction(
        truth.name,
        patient,
        truth.grade.isup,
        max(slide.findings.cancer_probability or 0 for slide in slides),
        isup,
        truth.cancer_length_mm,
        found.cancer_length_mm,
        slides[0].findings.grade_probabilities,
        truth.raters,
        slides[0].findings.unfamiliarity or None,
        found.is_suspicious,
        **circumstances,
    )
