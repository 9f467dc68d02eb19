"""These documents are what the API takes and gives. Its OpenAPI description is made from them."""

from datetime import datetime
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StrictInt, StringConstraints

from models.case.identity.labelling import OrderLine
from models.case.lab_work import TaskKind
from models.case.second_read import DiscrepancyKind
from models.grading.findings import Status
from plugin.store.documents import CaseResult, SlideResult
from plugin.store.schema import State
from plugin.store.second_read.lab_list import LabEntry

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


class DiagnosedSpecimen(BaseModel):
    """This is what was signed for one specimen or, without its name, for the whole case."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    specimen: _Text | None = None
    diagnosis: Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)] | None = Field(
        description="Such as benign, ASAP, Gleason 7 (3+4) or grade group 2. Null if it is still to come"
    )


class Diagnosis(BaseModel):
    """This is the signed diagnosis of one case."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    patient_id: _Text | None = Field(None, description="With it, no other patient's case is ever matched")
    specimens: list[DiagnosedSpecimen] = Field(min_length=1, max_length=1000)


class AcceptedDiagnosis(BaseModel):
    """This is a diagnosis as the node has understood it."""

    specimens: list[DiagnosedSpecimen]
    is_matched: bool = Field(description="False before its slides have come, or if they may be another's")


class OpenDiscrepancy(BaseModel):
    """This is a disagreement between the model and a signed diagnosis that nobody has closed."""

    accession: str
    specimen: str | None = Field(description="Null if the node cannot tell which")
    kind: DiscrepancyKind
    case_id: int
    patient_id: str
    signed: str | None = Field(description="Null if the diagnosis does not name this specimen")
    status: Status = Field(description="The model's")
    isup: int | None = Field(description="The model's highest grade group")


class Discrepancies(BaseModel):
    """These are the open discrepancies, the most suspicious first."""

    count: int
    discrepancies: list[OpenDiscrepancy]


class LabTask(BaseModel):
    """This is one thing for the lab to do."""

    id: str
    kind: TaskKind
    accession: str
    patient_id: str | None
    subject: str = Field(description="The slide or block")
    reason: str
    since: AwareDatetime

    @classmethod
    def of(cls, entry: LabEntry) -> "LabTask":
        """Return an entry of the list for the lab as the API and the CSV file give it."""
        since = datetime.fromtimestamp(int(entry.since)).astimezone()
        patient_id = entry.case.patient_id if entry.case else None
        return cls.model_validate(entry._asdict() | {"since": since, "patient_id": patient_id})


class LabTasks(BaseModel):
    """This is the list for the lab."""

    tasks: list[LabTask]


class Problem(BaseModel):
    """A problem says why a request was refused."""

    error: str
    cases: list[CaseChoice] | None = Field(None, description="With 409: those to choose from")
