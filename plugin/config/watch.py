"""The settings for watching a PACS."""

from datetime import date
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from plugin.config.fields import Amount, Section


def _day(value: object) -> object:
    """Return a date from its ISO form. Pydantic would take 20240131 for seconds since 1970."""
    try:
        return value if isinstance(value, date) else date.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"write it as YYYY-MM-DD, not {value!r}") from None


_Day = Annotated[date, BeforeValidator(_day)]
_Days = Annotated[Amount, Field(le=36500)]


class Watch(Section):
    """Which PACS is watched, how often and how far back, and which past dates are worked through."""

    source: Annotated[str, StringConstraints(strip_whitespace=True)]  # a destination's name, or an address
    move: bool = False
    skip_finer_levels: bool = False
    poll_seconds: Annotated[Amount, Field(gt=0)] = 60
    recent_days: _Days = 7
    look_back_days: _Days = 3650
    backfill_since: _Day | None = None
    backfill_until: _Day | None = None
    backfill_free_gb: Amount = 20
    deliver_backfill: bool = False

    @model_validator(mode="after")
    def _has_a_span(self) -> Self:
        """Refuse a backfill that has an end but no start before it."""
        if self.backfill_until and not (self.backfill_since and self.backfill_since <= self.backfill_until):
            raise ValueError("backfill_until needs a backfill_since that is not after it")
        return self
