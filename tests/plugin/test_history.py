"""A pathologist acts through the pages' forms, and the page, text, PDF, JSON, SR and HL7 all say the same."""

import html
import json
import random
import re
from collections import Counter
from contextlib import closing

import pytest
from pydicom import dcmread
from pypdf import PdfReader

from conformance.lis import Lis
from conformance.report_text import report_groups
from dicom_io.write import codes
from dicom_io.write.sr_parts import DIAGNOSES
from models.case.features import Feature, feature_words, presence
from models.grading.findings import slide_findings
from plugin.config.accounts import Role
from plugin.config.settings_file import load_settings
from plugin.store.store import JobStore
from plugin.web.app import create_app
from tests.models.case.histories import assert_numbers_can_be_true, random_action, random_level
from tests.plugin.lab import CANCER, TOKEN, started_lab
from tests.plugin.web.pages import parts_without_workers, plain
from tests.released.stored import copy_of

FIELDS = {"grade": "new_grade", "is_excluded": "exclude"}


class Reader:
    """A pathologist who is logged in to the pages of a lab."""

    def __init__(self, lab, name):
        lab.store.users.put(name, Role.ADMIN, TOKEN)
        self.client = create_app(parts_without_workers(lab.settings, lab.folder, lab.store)).test_client()
        self.post("/login", name=name, password=TOKEN)

    def post(self, path, **fields):
        page = self.client.get("/login", follow_redirects=True).text
        token = re.search('name="csrf_token" value="(.+?)"', page)[1]
        return self.client.post(path, data=fields | {"csrf_token": token})

    def correct(self, row, **action):
        fields = {name.value: presence(value) for name, value in action.pop("features", {}).items()}
        fields |= {FIELDS.get(name, name): value for name, value in action.items() if value is not None}
        return self.post(f"/slides/{row.id}/corrections", reason="by eye", **fields)

    def withdrawals(self, row):
        return re.findall(r'action="([^"]*/withdraw)"', self.client.get(f"/slides/{row.id}").text)

    def text(self, row):
        return self.client.get(f"/cases/{row.case_id}/report.txt").text


@pytest.fixture
def lab(tmp_path):
    with Lis() as lis, started_lab(tmp_path, destinations={"lis": {"address": lis.address}}) as lab:
        lab.lis = lis
        yield lab


def assert_all_agree(lab, reader, row):
    lab.deliver()
    report, text = lab.store.cases.whole(row.case_id).report, reader.text(row)
    assert_numbers_can_be_true(report)
    page = reader.client.get(f"/cases/{row.case_id}").text
    assert html.unescape(re.search('id="report-text">(.*?)</pre>', page, re.DOTALL)[1]) == text
    shown = plain(re.sub('<pre[^>]*id="report-text">.*?</pre>', "", page, flags=re.DOTALL))
    folder = max(lab.folder.root.glob("results/*/case-summary.dcm"), key=lambda path: path.stat().st_mtime_ns)
    pdf = " ".join(
        " ".join(p.extract_text() for p in PdfReader(folder.with_name("case-report.pdf")).pages).split()
    )
    for line in (*report.entered, *report.closing[:-2]):
        assert line in shown
        assert line in pdf
    observed, lines = {}, []
    for fields in (line.split("|") for line in lab.lis.messages()[-1].split("\r") if line.startswith("OBX")):
        if fields[11] == "P" and fields[2] == "TX":
            lines.append(fields[5])
        elif fields[11] == "P":
            value = fields[5].split("^")[1] if fields[2] == "CWE" else fields[5]
            observed.setdefault(fields[4], {})[fields[3].split("^")[1]] = value
    assert lines[1:] == text[text.index(report.title) :].splitlines()  # a reader's own grade may come first
    groups, stored = report_groups(dcmread(folder)), json.loads(folder.with_suffix(".json").read_bytes())
    assert stored["pathologist_findings"] == report.case.model_dump(mode="json")["pathologist_findings"]
    for name, found in (("", report.case), *report.case.specimens.items()):
        in_sr, in_hl7 = dict(groups[f"Specimen {name}" if name else "Case"]), observed[name]
        assert in_sr["Finding"] == in_hl7["Finding"] == DIAGNOSES[found.status].meaning
        assert in_sr.get("Highest grade") == in_hl7.get("ISUP grade group")
        assert in_sr.get("Highest grade", "Grade group 0").startswith(
            f"Grade group {found.highest_isup or 0}"
        )
        numbers = {
            codes.POSITIVE_CORES[1]: found.positive_cores,
            codes.CORES_JUDGED: found.total_cores,
            codes.CANCER_LENGTH: found.cancer_length_mm,
            codes.TISSUE_LENGTH: found.tissue_length_mm,
        }
        for code, number in numbers.items():
            for values in (in_sr, in_hl7):
                assert float(values.get(code.meaning, "0").split()[0]) == (number or 0)
        for feature, code in codes.FEATURES.items():
            entered = feature_words(found.pathologist_findings).get(feature)
            assert in_sr.get(code.meaning) == in_hl7.get(code.meaning) == entered


@pytest.mark.parametrize("seed", range(2))
def test_every_output_follows_every_action_and_its_withdrawal(lab, seed):
    rng, reader, done = random.Random(seed), Reader(lab, "ada"), Counter()
    rows = [lab.slide(f"S-1-A1-{level}", slide_findings(random_level(rng, [2.2, 9]), 1)) for level in (1, 2)]
    rows.append(lab.slide("S-1-B1", CANCER))
    reader.post(f"/slides/{rows[0].id}/grade", grade="3+3", length_mm="1")
    untouched = reader.text(rows[0])
    while done["action"] < 8:
        row, before = rng.choice(rows), reader.text(rows[0])
        if (paths := reader.withdrawals(row)) and rng.random() < 0.2:
            reader.post(rng.choice(paths))
        elif (status := reader.correct(row, **(action := random_action(rng))).status_code) == 302:
            done["action"] += 1
            assert reader.correct(row, **action).status_code == 400
        else:
            assert (status, reader.text(row)) == (400, before)
            continue
        assert_all_agree(lab, reader, row)
    for path in (path for row in rows for path in reader.withdrawals(row)):
        reader.post(path)
    assert_all_agree(lab, reader, rows[0])
    assert reader.text(rows[0]) == untouched
    grades = [
        (one.isup, one.cancer_length_mm) for row in rows for one in lab.store.jobs.slide(row.id).reviews
    ]
    assert grades == [(1, 1)]


def test_what_the_model_does_not_assess_reaches_every_output_as_the_pathologists(lab):
    row, reader = lab.slide("S-1-A1", CANCER), Reader(lab, "ada")
    assert reader.correct(row, core=2, grade="ASAP").status_code == 302
    features = {feature: feature != Feature.INTRADUCTAL for feature in Feature if feature != Feature.ASAP}
    assert reader.correct(row, features=features).status_code == 302
    assert_all_agree(lab, reader, row)
    assert "Not assessed" not in reader.text(row)
    assert reader.text(row).count("in S-1-A1 (pathologist: ada)") == len(Feature)
    assert "Intraductal carcinoma: absent (ada)" in reader.client.get(f"/slides/{row.id}").text


def test_a_grade_is_stored_once_and_may_be_asap_or_longer_than_the_models_core(lab):
    row, reader = lab.slide("S-1-A1", CANCER), Reader(lab, "ada")
    assert reader.post(f"/slides/{row.id}/grade", grade="3+4", length_mm="22").status_code == 302
    assert reader.post(f"/slides/{row.id}/grade", grade="3+4", length_mm="220").status_code == 400
    saved = []
    for _ in range(2):
        assert reader.post(f"/slides/{row.id}/grade", grade="ASAP").status_code == 302
        saved += [(one.isup, one.created_at) for one in lab.store.jobs.slide(row.id).reviews]
    assert saved == [(None, saved[0][1])] * 2
    assert '<option value="ASAP" selected>' in reader.client.get(f"/slides/{row.id}").text


def test_a_released_history_that_was_misread_now_gives_its_later_action(tmp_path):
    stored = copy_of("v2", tmp_path)
    with closing(JobStore(stored / "data/jobs.sqlite", load_settings(stored / "node.toml"))) as store:
        store.cases.resume()
        whole = store.cases.whole(2)
        case, (row,) = whole.report.case, whole.slides
        assert (case.accession, str(case.highest_gleason_score), case.cancer_length_mm) == ("S27-2", "3+4", 1)
        assert (len(row.standing_corrections), [one.user for one in row.reviews]) == (2, ["reader"])
        assert store.cases.next_to_summarise()
