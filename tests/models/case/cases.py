"""Made-up findings, for the rules of a case."""

from models.base.reasons import ReasonCode
from models.case.corrections import Correction
from models.case.identity.origin import Origin
from models.case.slides import CaseSlide
from models.case.summary import Case, case_findings
from models.grading.findings import CoreFindings, not_assessed, slide_findings
from models.grading.gleason import GleasonScore

SHARES = {"3+3": (100, 0, 0), "3+4": (70, 30, 0), "4+4": (0, 100, 0), "4+5": (0, 70, 30), "5+5": (0, 0, 100)}


def core(score=None, cancer_mm=0, tissue_mm=10, shares=None):
    isup = GleasonScore.parse(score).isup if score else 0
    return CoreFindings(
        cancer_probability=0.5,
        grade_probabilities=(),
        isup=isup,
        possible_isup=[isup],
        gleason_score=score,
        pattern_percentages=score and dict(zip((3, 4, 5), shares or SHARES[score], strict=True)),
        cancer_length_mm=cancer_mm if isup else 0,
        tissue_length_mm=tissue_mm,
    )


def slide(glass, block, *cores, code=ReasonCode.NO_TISSUE, origin=None, serial_sections=False, **fields):
    """Without cores it was not assessed. A block's first letter is its specimen."""
    findings = slide_findings(cores, 1, 0, serial_sections) if cores else not_assessed(code.because("why"))
    where = Origin(specimen=block and block[0], block=block, glass=glass).model_copy(update=origin or {})
    return CaseSlide(glass or "?", findings, where, barcode=glass, **fields)


def by_hand(**changes):
    return Correction(user="ada", reason="seen by eye", **changes)


def findings_of(*slides, **facts):
    return case_findings(Case(slides, **facts))


def counts(found):
    return found.positive_cores, found.total_cores, found.cancer_length_mm
