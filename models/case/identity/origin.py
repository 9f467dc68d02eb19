"""Says where a slide's tissue comes from, and which scan of the slide it is."""

from pydantic import BaseModel, ConfigDict

from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.case.identity.identifiers import is_same_accession, meant


class Origin(BaseModel):
    """Where a slide's tissue comes from, and how it is stained. None stands for what is not known.

    Slides of one block are levels. Scans with one `glass` show the same physical slide.
    """

    model_config = ConfigDict(frozen=True)

    accession: str | None = None
    specimen: str | None = None
    block: str | None = None
    level: str | None = None
    glass: str | None = None
    site: str | None = None  # in the prostate
    stain: str | None = None
    is_other_stain: bool = False  # than H&E, by that name

    def under(self, other: "Origin") -> "Origin":
        """Return this origin, overruled by what a better source knows. Either may rule out H&E."""
        known = other.model_dump(exclude_defaults=True)
        if self.is_other_stain and not other.is_other_stain:
            known.pop("stain", None)
        return self.model_copy(update=known)

    def require_assessable(self, header_accession: str) -> None:
        """Decline a slide, before any pixel is read, that names two cases or another stain than H&E."""
        stated = meant(header_accession)
        if stated and self.accession and not is_same_accession(stated, self.accession):
            raise NotAssessableError(
                ReasonCode.CONFLICTING_IDENTITY,
                f"its barcode belongs to accession {self.accession}, and its header says {stated}",
            )
        if self.is_other_stain:
            raise NotAssessableError(ReasonCode.OTHER_STAIN, f"its stain is given as {self.stain}")


class Scan(BaseModel):
    """The attributes that tell a rescan, or a label in a series of its own, from another slide."""

    model_config = ConfigDict(frozen=True)

    specimen_uid: str | None = None
    frame_of_reference_uid: str | None = None
    acquired_at: str | None = None  # DICOM's DT
    scanner: str | None = None  # its manufacturer and model
