"""Holds back what is addressed to a destination with `after_sign_out`, until its case is signed out."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, false, select
from sqlalchemy.orm import aliased

from plugin.store.schema import CaseRow, DeliveryRow, InstanceRow, ResultRow, SlideRow

# Aliases, since the queries that use these conditions join the same tables.
_CASE, _SLIDE = aliased(CaseRow), aliased(SlideRow)
_RESULT, _INSTANCE = aliased(ResultRow), aliased(InstanceRow)
_EARLIER_RESULT, _EARLIER = aliased(ResultRow), aliased(DeliveryRow)

_SIGNED_SLIDES = (
    select(_SLIDE.id)
    .join(_CASE, _CASE.id == _SLIDE.case_id)
    .where(_CASE.is_signed_out, _SLIDE.is_signed_out | _SLIDE.label_of.is_not(None))
    .correlate(DeliveryRow)
)
_SUMMARY = (
    select(_RESULT.id)
    .join(_CASE, _CASE.id == _RESULT.case_id)
    .where(_RESULT.id == DeliveryRow.result_id)
    .correlate(DeliveryRow)
)
_IS_EMPTIED = ~select(_SLIDE.id).where(_SLIDE.case_id == _CASE.id).correlate(_CASE).exists()
_HAS_HAD_A_SUMMARY = (
    select(_EARLIER.id)
    .join(_EARLIER_RESULT, _EARLIER_RESULT.id == _EARLIER.result_id)
    .where(
        _EARLIER_RESULT.case_id == _CASE.id, _EARLIER.destination == DeliveryRow.destination, _EARLIER.is_sent
    )
    .correlate(_CASE, DeliveryRow)
    .exists()
)
_IS_RELEASED = (
    _SIGNED_SLIDES.join(_RESULT, _RESULT.slide_id == _SLIDE.id)
    .where(_RESULT.id == DeliveryRow.result_id)
    .exists()
    | _SIGNED_SLIDES.join(_INSTANCE, _INSTANCE.slide_id == _SLIDE.id)
    .where(_INSTANCE.id == DeliveryRow.instance_id)
    .exists()
    | _SUMMARY.where(_CASE.is_signed_out | (_IS_EMPTIED & _HAS_HAD_A_SUMMARY)).exists()
)


def is_held(silent: Collection[str]) -> ColumnElement[bool]:
    """Return the condition that a delivery to one of these destinations still waits for a diagnosis."""
    return DeliveryRow.destination.in_(silent) & ~_IS_RELEASED if silent else false()


def takes_back_nothing(silent: Collection[str]) -> ColumnElement[bool]:
    """Return the condition that a delivery would take back a deleted case which its destination never had."""
    return is_held(silent) & _SUMMARY.where(_IS_EMPTIED).exists() if silent else false()
