import json

import pytest

from models.base.reasons import ReasonCode, WarningCode
from models.grading.findings import Findings, not_assessed


@pytest.mark.parametrize("code", ReasonCode)
def test_json_holds_sentences_beside_their_codes_and_reads_back_the_same(code):
    findings = not_assessed(code.because("why")).with_warnings([WarningCode.BLUR.saying("Any wording.")])
    stored = json.loads(findings.model_dump_json())
    assert (stored["reason"], stored["reason_code"]) == (f"{code.heading}: why", code.value)
    assert (stored["warnings"], stored["warning_codes"]) == (["Any wording."], ["blur"])
    assert Findings.model_validate_json(findings.model_dump_json()) == findings


def test_the_first_releases_sentences_get_their_codes():
    stored = {
        "status": "not_assessed",
        "reason": "the analysis failed 3 times: the worker died",
        "warnings": ["Only 80% of the tissue was judged.", "Unfamiliar stain: much of the slide"],
    }
    findings = Findings.model_validate_json(json.dumps(stored))
    assert findings.reason_code == "analysis_failed"
    assert findings.warning_codes == ("partly_judged", "unfamiliar_stain")
