"""Where a slide's tissue comes from, and which scan of the glass it is."""

from pydantic import BaseModel, ConfigDict


class Origin(BaseModel):
    """None is not known. Slides of one block are levels; slides with one `glass` are rescans."""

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
        """With what a better source knows in its place. Either may rule out H&E."""
        known = other.model_dump(exclude_defaults=True)
        if self.is_other_stain and not other.is_other_stain:
            known.pop("stain", None)
        return self.model_copy(update=known)


class Scan(BaseModel):
    """What tells a rescan, or a label in a series of its own, from another slide."""

    model_config = ConfigDict(frozen=True)

    specimen_uid: str | None = None
    frame_of_reference_uid: str | None = None
    acquired_at: str | None = None  # DICOM's DT
