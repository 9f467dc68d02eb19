"""The coded concepts that the results use, and a site's replacements for them.

The conformance statement lists every code that is declared here.
"""

import re
from collections.abc import Mapping

from pydicom import DataElement, Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from models.case.features import Feature
from models.grading.gleason import GleasonScore

PRIVATE_SCHEME = "99GLEASONNODE"
SiteCodes = Mapping[str, Code]  # by the SCHEME:VALUE that each replaces

PROSTATE = Code("41216001", "SCT", "Prostate")
ADENOCARCINOMA = Code("1187332001", "SCT", "Adenocarcinoma")
ABNORMAL_STRUCTURE = Code("49755003", "SCT", "Morphologically Abnormal Structure")
PROBABILITY_OF_CANCER = Code("111047", "DCM", "Probability of cancer")
ARTIFICIAL_INTELLIGENCE = Code("123110", "DCM", "Artificial Intelligence")
COMMENT = Code("121106", "DCM", "Comment")
ACCESSION = Code("121022", "DCM", "Accession Number")
IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
FINDING = Code("121071", "DCM", "Finding")
REJECTED = Code("113037", "DCM", "Rejected for Patient Safety Reasons")
MILLIMETRE = codes.UCUM.Millimeter
PERCENT = Code("%", "UCUM", "Percent")
COUNT = Code("1", "UCUM", "no units")

# From secondary sources.
INVOLVED = Code("44654-2", "LN", "Percent of the core involved")
PATTERN_4_AND_5_SHARE = Code("94735-8", "LN", "Percent of Gleason patterns 4 and 5")
BIOPSY_REPORT = Code("66117-3", "LN", "Prostate Pathology biopsy report")
ALL_CORES = Code("44652-6", "LN", "Total number of cores")  # of the biopsy, whether judged or not
GLEASON_SCORE = Code("35266-6", "LN", "Gleason score")
PRIMARY_PATTERN = Code("44641-9", "LN", "Primary Gleason pattern")
SECONDARY_PATTERN = Code("44642-7", "LN", "Secondary Gleason pattern")
GRADE_GROUP = Code("94734-1", "LN", "ISUP grade group")
CANCER_LENGTH = Code("44618-7", "LN", "Total linear mm of carcinoma")
TISSUE_LENGTH = Code("44619-5", "LN", "Length of tissue core")
PATTERNS = {
    3: Code("369772003", "SCT", "Gleason pattern 3"),
    4: Code("369773008", "SCT", "Gleason pattern 4"),
    5: Code("369774002", "SCT", "Gleason pattern 5"),
}
GRADE_GROUPS = {
    GleasonScore(3, 3): Code("1279715000", "SCT", "Grade group 1 (Gleason score 3 + 3 = 6)"),
    GleasonScore(3, 4): Code("1279714001", "SCT", "Grade group 2 (Gleason score 3 + 4 = 7)"),
    GleasonScore(4, 3): Code("1279716004", "SCT", "Grade group 3 (Gleason score 4 + 3 = 7)"),
    GleasonScore(4, 4): Code("1279717008", "SCT", "Grade group 4 (Gleason score 4 + 4 = 8)"),
    GleasonScore(3, 5): Code("1279718003", "SCT", "Grade group 4 (Gleason score 3 + 5 = 8)"),
    GleasonScore(5, 3): Code("1279719006", "SCT", "Grade group 4 (Gleason score 5 + 3 = 8)"),
    GleasonScore(4, 5): Code("1279720000", "SCT", "Grade group 5 (Gleason score 4 + 5 = 9)"),
    GleasonScore(5, 4): Code("1279721001", "SCT", "Grade group 5 (Gleason score 5 + 4 = 9)"),
    GleasonScore(5, 5): Code("1279722008", "SCT", "Grade group 5 (Gleason score 5 + 5 = 10)"),
}

# No standard code was found for these.
# SNOMED's 110396000 would rule out every malignant neoplasm, and the model looks for one.
NO_ADENOCARCINOMA = Code("NO-ADENOCA", PRIVATE_SCHEME, "No adenocarcinoma found")
NOT_ASSESSED = Code("NOT-ASSESSED", PRIVATE_SCHEME, "Not assessed")
SUSPICIOUS = Code("SUSPICIOUS", PRIVATE_SCHEME, "Suspicious, not diagnostic of cancer")
SUSPICIOUS_CORES = Code("SUSPECT-CORES", PRIVATE_SCHEME, "Suspicious cores")
FLAGGED_CORE = Code("CORE", PRIVATE_SCHEME, "Positive or suspicious core")
FOCUS = Code("FOCUS", PRIVATE_SCHEME, "Focus")
DISTRIBUTION = Code("DISTRIBUTION", PRIVATE_SCHEME, "Distribution of the carcinoma")
TISSUE_INVOLVED_WITH_GAPS = Code("PCT-ALL-GAPS", PRIVATE_SCHEME, "Percent of all tissue involved, with gaps")
GREATEST_WITH_GAPS = Code("MOST-WITH-GAPS", PRIVATE_SCHEME, "Greatest percent of a core involved, with gaps")
REASON = Code("REASON", PRIVATE_SCHEME, "Reason not assessed")
WARNING = Code("WARNING", PRIVATE_SCHEME, "Warning")
UNCERTAINTY = Code("UNCERTAINTY", PRIVATE_SCHEME, "Uncertainty of the grade")
TISSUE_JUDGED = Code("JUDGED", PRIVATE_SCHEME, "Share of the tissue that was judged")
CANCER_LENGTH_WITH_GAPS = Code("MM-WITH-GAPS", PRIVATE_SCHEME, "Linear mm of carcinoma, with gaps")
INVOLVED_WITH_GAPS = Code("PCT-WITH-GAPS", PRIVATE_SCHEME, "Percent of the core involved, with gaps")
PATTERN_4_SHARE = Code("PCT-PATTERN-4", PRIVATE_SCHEME, "Percent of Gleason pattern 4")
OVERALL_PATTERN_4_SHARE = Code("PCT-4-OVERALL", PRIVATE_SCHEME, "Percent of pattern 4 in the overall grade")
HIGHEST_GRADE = Code("HIGHEST-GRADE", PRIVATE_SCHEME, "Highest grade")
OVERALL_GRADE = Code("OVERALL-GRADE", PRIVATE_SCHEME, "Overall grade")
# LOINC's stand beside the first release's.
POSITIVE_CORES = (
    Code("POSITIVE-CORES", PRIVATE_SCHEME, "Cores with carcinoma"),
    Code("44651-8", "LN", "Tissue cores positive for carcinoma"),
)
CORES_JUDGED = Code("TOTAL-CORES", PRIVATE_SCHEME, "Cores judged")
CORES_SUBMITTED = Code("CORES-SUBMITTED", PRIVATE_SCHEME, "Cores submitted")
TISSUE_INVOLVED = Code("PCT-INVOLVED", PRIVATE_SCHEME, "Percent of all tissue involved")
BIOPSY_SITE = Code("SITE", PRIVATE_SCHEME, "Biopsy site")
AWAITED = Code("AWAITED", PRIVATE_SCHEME, "Still to come")
OTHER_STAIN = Code("OTHER-STAIN", PRIVATE_SCHEME, "Other stain, not graded")
CORRECTION = Code("CORRECTION", PRIVATE_SCHEME, "Correction by a pathologist")
FINDINGS_OF = Code("FINDINGS-OF", PRIVATE_SCHEME, "Whose findings")
GREATEST_INVOLVEMENT = Code("MOST-INVOLVED", PRIVATE_SCHEME, "Greatest percent of a core involved")
SECTIONS = Code("SECTIONS", PRIVATE_SCHEME, "Number of serial sections")
SLIDES = Code("SLIDES", PRIVATE_SCHEME, "Slides")
SLIDES_NOT_ASSESSED = Code("SLIDES-DECLINED", PRIVATE_SCHEME, "Slides not assessed")
FEATURES = {
    feature: Code(value, PRIVATE_SCHEME, f"{feature.label}, by a pathologist")
    for feature, value in {
        Feature.PERINEURAL_INVASION: "PERINEURAL",
        Feature.EXTRAPROSTATIC_EXTENSION: "EXTRAPROSTATIC",
        Feature.CRIBRIFORM: "CRIBRIFORM",
        Feature.INTRADUCTAL: "INTRADUCTAL",
        Feature.HIGH_GRADE_PIN: "HIGH-GRADE-PIN",
        Feature.ASAP: "ASAP",
    }.items()
}

# A settings file may name a concept by the code that an earlier release gave it.
_FORMER_CODES = {"SCT:110396000": f"{PRIVATE_SCHEME}:{NO_ADENOCARCINOMA.value}"}


def all_codes() -> dict[str, Code]:
    """Return every code of this module, keyed by SCHEME:VALUE."""
    values = (
        *globals().values(),
        *PATTERNS.values(),
        *GRADE_GROUPS.values(),
        *POSITIVE_CORES,
        *FEATURES.values(),
    )
    return {f"{code.scheme_designator}:{code.value}": code for code in values if isinstance(code, Code)}


def parse_site_codes(typed: object) -> SiteCodes:
    """Read the settings' [codes] section, raising ValueError for a line that is wrong."""
    if not isinstance(typed, dict):
        raise ValueError("write it as a [codes] section")
    site_codes = {}
    for old, new in typed.items():
        if (key := _FORMER_CODES.get(old, old)) not in all_codes():
            raise ValueError(f"{old} is not in the conformance statement's table of codes")
        if not (
            match := re.fullmatch(
                r"([\w.-]{1,16}):([\w.%-]{1,16}):([ -\[\]-~]{1,64})", str(new).strip(), re.ASCII
            )
        ):
            raise ValueError(f"write {old}'s replacement as SCHEME:VALUE:Meaning, in ASCII, not as {new!r}")
        site_codes[key] = Code(match[2], match[1], match[3].strip())
    return site_codes


def replace_codes(dataset: Dataset, site_codes: SiteCodes) -> None:
    """Put the site's own codes in place of the node's, throughout a DICOM object."""

    def replace(item: Dataset, element: DataElement) -> None:
        if element.keyword == "CodeValue" and (
            code := site_codes.get(f"{item.CodingSchemeDesignator}:{element.value}")
        ):
            item.CodeValue, item.CodingSchemeDesignator, item.CodeMeaning = code[:3]

    if site_codes:
        dataset.walk(replace)
