"""Every coded concept that the results use. docs/results.md says where each code comes from."""

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

PRIVATE_SCHEME = "99GLEASONNODE"

PROSTATE = Code("41216001", "SCT", "Prostate")
ADENOCARCINOMA = Code("1187332001", "SCT", "Adenocarcinoma")
ABNORMAL_STRUCTURE = Code("49755003", "SCT", "Morphologically Abnormal Structure")
PROBABILITY_OF_CANCER = Code("111047", "DCM", "Probability of cancer")
ARTIFICIAL_INTELLIGENCE = Code("123110", "DCM", "Artificial Intelligence")
FINDING = Code("121071", "DCM", "Finding")
COMMENT = Code("121106", "DCM", "Comment")
IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
MILLIMETRE = codes.UCUM.Millimeter
PERCENT = Code("%", "UCUM", "Percent")

# From secondary sources.
NO_MALIGNANCY = Code("110396000", "SCT", "No evidence of malignant neoplasm")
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
    "3+3": Code("1279715000", "SCT", "Grade group 1 (Gleason score 3 + 3 = 6)"),
    "3+4": Code("1279714001", "SCT", "Grade group 2 (Gleason score 3 + 4 = 7)"),
    "4+3": Code("1279716004", "SCT", "Grade group 3 (Gleason score 4 + 3 = 7)"),
    "4+4": Code("1279717008", "SCT", "Grade group 4 (Gleason score 4 + 4 = 8)"),
    "3+5": Code("1279718003", "SCT", "Grade group 4 (Gleason score 3 + 5 = 8)"),
    "5+3": Code("1279719006", "SCT", "Grade group 4 (Gleason score 5 + 3 = 8)"),
    "4+5": Code("1279720000", "SCT", "Grade group 5 (Gleason score 4 + 5 = 9)"),
    "5+4": Code("1279721001", "SCT", "Grade group 5 (Gleason score 5 + 4 = 9)"),
    "5+5": Code("1279722008", "SCT", "Grade group 5 (Gleason score 5 + 5 = 10)"),
}

# No standard code was found for these.
NOT_ASSESSED = Code("NOT-ASSESSED", PRIVATE_SCHEME, "Not assessed")
REASON = Code("REASON", PRIVATE_SCHEME, "Reason not assessed")
WARNING = Code("WARNING", PRIVATE_SCHEME, "Warning")
UNCERTAINTY = Code("UNCERTAINTY", PRIVATE_SCHEME, "Uncertainty of the grade")
TISSUE_JUDGED = Code("JUDGED", PRIVATE_SCHEME, "Share of the tissue that was judged")
