"""These documents are what the API takes and gives. Its OpenAPI description is made from them."""

from datetime import datetime
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StrictInt, StringConstraints

from models.case.identity.labelling import OrderLine
from plugin.store.documents import CaseResult, SlideResult
from plugin.store.schema import State

_Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=256)]


class SlideAnswer(BaseModel):
    """This is one slide of a case, with its state in the node and its result."""

    number: int = Field(description="As in slide_list, which says whether the slide counts")
    name: str
    patient_id: str
    state: State
    result: SlideResult | None = Field(description="The model's own result.json, without corrections")


class CaseAnswer(CaseResult):
    """This is the case summary's JSON as it stands now, with the case's slides."""

    id: int
    patient_id: str | None = Field(description="Null if the slides name different patients")
    patient_name: str | None
    report_text: str
    slide_results: list[SlideAnswer]


class CaseChoice(BaseModel):
    """These fields choose a case. They are needed only where several cases have one accession."""

    model_config = ConfigDict(extra="forbid")

    patient_id: str | None = None
    id: int | None = None


class ChangeQuery(BaseModel):
    """These fields say which changes to list."""

    model_config = ConfigDict(extra="forbid")

    since: datetime | None = Field(
        None,
        description="Changes after this time, in ISO 8601. Without an offset, it is the node's local time",
    )
    limit: int = Field(100, ge=1, le=1000)


class Change(BaseModel):
    """This is the last change of one case."""

    id: int
    accession: str | None
    changed_at: AwareDatetime
    is_deleted: bool


class Changes(BaseModel):
    """This is one page of the cases that have changed."""

    cases: list[Change] = Field(description="Each case once, the one that changed last at the end")
    next_since: AwareDatetime = Field(description="The `since` of the next request")
    has_more: bool


class OrderedSlide(BaseModel):
    """This is a row of the LIS's table: a slide or, without a container, a specimen."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    container: _Text | None = None
    specimen: _Text | None = None
    block: _Text | None = None
    level: _Text | None = None
    stain: _Text | None = None
    site: _Text | None = None
    cores: StrictInt | _Text | None = Field(None, description="Submitted in the specimen")


class Order(BaseModel):
    """An order lists the slides and specimens of one case."""

    model_config = ConfigDict(extra="forbid")

    slides: list[OrderedSlide] = Field(min_length=1, max_length=1000)


class AcceptedOrder(BaseModel):
    """This is an order as the node has stored it."""

    slides: list[OrderLine] = Field(description="With what the barcode pattern adds")


class Problem(BaseModel):
    """A problem says why a request was refused."""

    error: str
    cases: list[CaseChoice] | None = Field(None, description="With 409: those to choose from")
