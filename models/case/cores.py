"""A core as its case knows it: with its slide, its foci and the model that assessed it."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_serializer

from models.grading.core_findings import CoreFindings, Lines, Section
from models.grading.findings import Findings, Focus
from models.slide.sections.repeats import Signature

_MOST_FOCI = 3


class CaseCore(CoreFindings):
    """A core's findings, and where to look for them. Its shape is left to the slide's own result."""

    slide: str  # that shows its worst finding
    slide_number: int | None = None  # in the node
    core: int | None = None  # its number on that slide; None where a pathologist graded the whole slide
    foci: tuple[Focus, ...] = ()  # the top ones
    rank: int | None = None  # among the case's suspicious cores, from 1 for the most suspicious
    model: str | None = None
    is_corrected: bool = False  # a pathologist gave its grade or a length
    is_graded: bool = False  # a pathologist gave its grade
    cancer_probability: Annotated[float, BeforeValidator(lambda probability: probability or 0)] = 0
    grade_probabilities: tuple[float, ...] = Field((), exclude=True)
    midline_mm: Lines = Field((), exclude=True)
    sections: tuple[Section, ...] = Field((), exclude=True)
    signature: Signature | None = Field(None, exclude=True, repr=False)

    @property
    def title(self) -> str:
        """Its slide's name, and its number there."""
        return (
            f"{self.slide}, {'core' if self.has_length else 'tissue'} {self.core}"
            if self.core
            else self.slide
        )

    @property
    def is_asap(self) -> bool:
        """Whether it is suspicious by a pathologist's word."""
        return self.isup is None and self.is_graded

    @field_serializer("cancer_probability")
    def _if_the_models(self, value: float) -> Any:
        return value if self.core else None


def whole_slide(slide: str, slide_number: int | None) -> CaseCore:
    """Return a benign finding that names a slide and no core, to carry a pathologist's grade of the slide."""
    return CaseCore.model_construct(
        slide=slide,
        slide_number=slide_number,
        isup=0,
        possible_isup=(0,),
        gleason_score=None,
        pattern_percentages=None,
        has_length=False,
        cancer_length_mm=0,
        tissue_length_mm=0,
        is_corrected=True,
    )


def case_cores(findings: Findings, slide: str, slide_number: int | None, model: str | None) -> list[CaseCore]:
    """Return a slide's cores, each with its name and its top foci."""
    foci = [focus.model_copy(update={"rank": rank}) for rank, focus in enumerate(findings.foci, 1)]
    return [
        CaseCore.model_construct(
            **dict(core),
            slide=slide,
            slide_number=slide_number,
            core=number,
            foci=tuple(focus for focus in foci if focus.core == number)[:_MOST_FOCI],
            model=model,
        )
        for number, core in enumerate(findings.cores, 1)
    ]
