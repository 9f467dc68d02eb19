"""Names the kinds of object that the product writes."""

from enum import StrEnum


class Kind(StrEnum):
    """A kind of DICOM object, as a destination's `objects` setting names it."""

    HEAT_MAPS = "heat_maps"
    REPORT = "report"
    REGIONS = "regions"
    OUTLINES = "outlines"
    PICTURE = "picture"
    CASE_SUMMARY = "case_summary"
    CASE_REPORT = "case_report"
    IMAGE = "image"  # an uploaded scanner's file, converted

    @classmethod
    def of_file(cls, name: str) -> "Kind":
        """Return the kind of a file in a folder of results."""
        stem = name.removesuffix(".dcm").replace("-", "_")
        return cls(stem) if stem in tuple(cls) else cls.HEAT_MAPS

    @property
    def file_name(self) -> str:
        """The name of its file in a folder of results. Of the heat maps, it is the first one's."""
        return "cancer.dcm" if self == Kind.HEAT_MAPS else f"{self.replace('_', '-')}.dcm"


def is_cancer_map(file_name: str) -> bool:
    """Tell whether a file of a result is the heat map of cancer, for the slide or for one of its regions."""
    return file_name.startswith(Kind.HEAT_MAPS.file_name.removesuffix(".dcm"))


RESULT_KINDS = tuple(kind for kind in Kind if kind != Kind.IMAGE)
DEFAULT_KINDS = frozenset(RESULT_KINDS) - {Kind.PICTURE, Kind.CASE_REPORT}
# The Derivation Description of an image that no PACS has from anyone else. Stored files hold it, so it stays.
UPLOAD_MARK = "Converted from an uploaded file"
