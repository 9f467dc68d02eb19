"""Whatever the networks and the trees say, the numbers of a report can all be true, in every form of it."""

import io
import random
import re

import numpy as np
import pytest
from pydicom import dcmread
from pypdf import PdfReader

from conformance.lis import Lis
from conformance.report_text import report_groups
from models.case.summary import Case, case_report
from models.grading.findings import slide_findings
from plugin.config.accounts import Role
from plugin.web.app import create_app
from tests.models.case.cases import slide
from tests.models.grading.made_up_cores import graded
from tests.plugin.lab import TOKEN, started_lab
from tests.plugin.web.pages import parts_without_workers, plain

SCORE = r"([345])\+([345])"


def random_core(rng, number):
    """The trees and the areas go their own ways a quarter of the time."""
    areas_mm2 = [
        rng.choice([0, rng.uniform(0, 0.06), rng.uniform(0, 1), rng.uniform(0, 1)]) for _ in range(3)
    ]
    areas_mm2[rng.randrange(2)] += 0.1
    areas_mm2[2] *= rng.choice([0, 0.03, 1])
    probability = rng.choice([0.01, 0.3, 0.99, 0.99, 0.99])
    isup = rng.choice([rng.randint(1, 5), *[graded(1, areas_mm2).score_by_area.isup] * 3])
    core = graded(isup, areas_mm2, probability, heat=probability, length_mm=6 + 3 * number)
    with_gaps_mm = rng.choice([core.cancer_length_mm, core.tissue_length_mm]) if core.isup else 0
    return core.model_copy(update={"cancer_length_with_gaps_mm": with_gaps_mm})


def random_case(seed):
    """The cores of each specimen."""
    rng = random.Random(seed)
    return {
        name: [random_core(rng, n) for n in range(rng.randint(1, 3))] for name in "ABC"[: rng.randint(1, 3)]
    }


def assert_share_fits(score, percent):
    assert score in ("3+4", "4+3"), (score, percent)
    assert 0 < percent < 50 if score == "3+4" else 50 <= percent <= 95, (score, percent)


def check_words(text):
    """Each share of pattern 4 fits the score that stands last before it. Gives how many there were."""
    shares = [*re.finditer(r"pattern 4: (\d+)%|=\d+\) (\d+)%", text := " ".join(text.split()))]
    for share in shares:
        score = "+".join(re.findall(SCORE, text[: share.start() + 1])[-1])
        assert_share_fits(score, int(share[1] or share[2]))
    for cancer_mm, tissue_mm, percent in re.findall(r"([\d.]+) of ([\d.]+) mm \((\d+)%\)", text):
        assert int(percent) == pytest.approx(100 * float(cancer_mm) / float(tissue_mm), abs=2)
    return len(shares)


def check_codes(values):
    """Check that each share in one group of an SR or a message fits its score, and count the shares."""
    grades = {
        "Percent of Gleason pattern 4": values.get("Highest grade") or values.get("ISUP grade group"),
        "Percent of pattern 4 in the overall grade": values.get("Overall grade"),
    }
    for name in (shares := grades.keys() & values.keys()):
        score = re.search(SCORE, grades[name].replace(" ", ""))[0]
        assert_share_fits(score, int(values[name].split()[0]))
    return len(shares)


def test_an_overall_score_and_its_shares_follow_from_the_cores():
    shares = 0
    for seed in range(400):
        cut = random_case(seed)
        report = case_report(Case([slide(name, f"{name}1", *cores) for name, cores in cut.items()]))
        shares += check_words(report.as_text())
        everything = [core for cores in cut.values() for core in cores]
        for found, cores in (
            (report.case, everything),
            *zip(report.case.specimens.values(), cut.values(), strict=True),
        ):
            cancers = [core for core in cores if core.isup]
            assert found.status == max((core.status for core in cores), key=lambda status: status.severity)
            assert found.suspicious_cores == sum(core.isup is None for core in cores)
            if not cancers:
                assert not any((found.overall_isup, found.highest_isup, found.cancer_length_mm))
                continue
            assert min(core.isup for core in cancers) <= found.overall_isup <= found.highest_isup
            assert found.cancer_length_mm <= found.cancer_length_with_gaps_mm <= found.tissue_length_mm
            if score := found.overall_gleason_score:
                named = {digit for core in cancers for digit in str(core.gleason_score)}
                assert set(str(score)) <= named, seed
                assert score.isup == found.overall_isup
            if found.pattern_4_percent is not None:
                percent = {4: found.pattern_4_percent, 5: found.pattern_5_percent}
                percent[3] = 100 - sum(percent.values())
                assert percent[score.primary] == max(percent.values()), seed
                assert percent[score.secondary] > 0
                assert (percent[5] > 0) == ("5" in str(score))
    assert shares > 100


def test_text_pdf_sr_hl7_and_pages_give_no_share_that_contradicts_its_score(tmp_path):
    shares = np.zeros(5, int)
    with Lis() as lis, started_lab(tmp_path, destinations={"lis": {"address": lis.address}}) as lab:
        lab.store.users.put("ada", Role.ADMIN, TOKEN)
        client = create_app(parts_without_workers(lab.settings, lab.folder, lab.store)).test_client()
        token = re.search('name="csrf_token" value="(.+?)"', client.get("/login").text)[1]
        client.post("/login", data={"name": "ada", "password": TOKEN, "csrf_token": token})
        for seed in range(1, 17):
            cut, identity = (
                random_case(seed),
                {"StudyInstanceUID": f"1.{seed}", "AccessionNumber": f"S-{seed}"},
            )
            rows = [
                lab.slide(f"S-{seed}-{name}1", slide_findings(cores, 1), **identity)
                for name, cores in cut.items()
            ]
            lab.deliver()
            number = rows[0].case_id
            pdf = PdfReader(io.BytesIO(client.get(f"/cases/{number}/report.pdf").data))
            folder = max(
                tmp_path.glob("results/*/case-summary.dcm"), key=lambda path: path.stat().st_mtime_ns
            )
            groups = [dict(items) for items in report_groups(dcmread(folder)).values()]
            observed = {}
            for fields in (
                line.split("|") for line in lis.messages()[-1].split("\r") if line.startswith("OBX")
            ):
                observed.setdefault(fields[4], {})[fields[3].split("^")[1]] = fields[5]
            text = client.get(f"/cases/{number}/report.txt").text
            pages = [f"/cases/{number}", *(f"/slides/{row.id}" for row in rows)]
            shares += (
                check_words(text),
                check_words(" ".join(page.extract_text() for page in pdf.pages)),
                sum(map(check_codes, groups)),
                sum(map(check_codes, observed.values())),
                sum(check_words(plain(client.get(page).text)) for page in pages),
            )
            is_discontinuous = any(core.is_discontinuous for cores in cut.values() for core in cores)
            assert ("discontinuous" in text) == is_discontinuous
            for values in (groups[0], observed[""]):
                assert (values.get("Distribution of the carcinoma") == "Discontinuous") == is_discontinuous
                assert ("Suspicious cores" in values) == ("suspicious" in text)
    assert shares.min() >= 3
