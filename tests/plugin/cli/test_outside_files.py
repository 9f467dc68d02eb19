"""Files that other people's software wrote, one at a time."""

import re

from conformance.validators import dciodvfy_errors
from dicom_io.convert.to_dicom import as_instance
from dicom_io.read.inputs import gather
from models.bundle import STARTER_BUNDLE, Bundle
from plugin.pipeline.assessment import Assessment
from plugin.pipeline.judging import judge
from tests.support import shared

CAUSE = re.compile("no tissue|too coarse|greyscale|unreadable|label only|unknown scale|unsupported")


def faults(path):
    """Without the sequences they lie in: a fault in the slide's own identity is copied unchanged.

    For one slide's own preparation steps, dciodvfy ends with status 1 and names no error.
    """
    errors = (error for error in dciodvfy_errors(path) if "(status 1)" not in error)
    return {re.sub(r"<\S*/", "", error, count=1) for error in errors}


def test_every_file_ends_in_a_result_or_a_refusal_with_its_cause(tmp_path):
    files = [path for path in shared("dicom").rglob("*") if path.is_file()]
    judged = set()
    for number, path in enumerate(files):
        inputs = gather([path])
        for instance in map(as_instance, inputs.scanner_files):
            inputs.slides[instance.key] = [instance]
        if not inputs.slides:
            assert re.match("not a|unreadable|unsupported", str((inputs.refused | inputs.damaged)[path]))
            continue
        folder = tmp_path / str(number)
        result = judge(Assessment(*inputs.slides.values(), Bundle.open(STARTER_BUNDLE), folder))
        assert "report.dcm" in result.files
        if result.status == "not_assessed":
            assert CAUSE.match(result.reason.text), path
        else:
            judged.add(path.parent.name)
        for name in result.files:
            assert faults(folder / name) <= faults(path), path
    assert judged == {"skin-jpeg", "skin-jpeg2000", "skin-svs"}
