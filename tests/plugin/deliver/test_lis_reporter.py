"""What an LIS is left with after a sequence of changes. hl7apy validates every message on the way."""

import random
import shutil
import time

import pytest
from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.parser import parse_message

from conformance.lis import Lis, acknowledgement, control_id, filed
from models.case.identity.labelling import OrderLine
from plugin.deliver.routing import addressed
from tests.models.case.cases import by_hand, slide
from tests.plugin.lab import BENIGN, CANCER, started_lab
from tests.support import shared

FINDING, GRADE_GROUP, ALL_CORES, JUDGED = "121071", "94734-1", "44652-6", "TOTAL-CORES"
UNJUDGED = slide("", "").findings


def fields(message, name):
    return [segment.split("|") for segment in message.split("\r") if segment.startswith(name)]


def statuses(message):
    return {obx[11] for obx in fields(message, "OBX")}


@pytest.fixture
def lis():
    with Lis() as lis:
        yield lis
    for message in lis.messages():
        assert parse_message(message, validation_level=VALIDATION_LEVEL.STRICT).validate()
        (request,) = fields(message, "OBR")
        assert request[25] == "P"
        assert statuses(message) <= {"P", "D"}
        assert request[2] not in request[3]
        assert len(request[3]) <= 22


@pytest.fixture
def start(tmp_path, lis):
    return lambda **more: started_lab(
        tmp_path / "data", destinations={"lis": {"address": lis.address}}, **more
    )


@pytest.fixture
def lab(start):
    with start() as lab:
        yield lab


def lose_acknowledgements(lis):
    """The LIS files each message, and its answer is garbled."""
    lis.answer = lambda message: "garbled\rMSA|AA|"


def only_report(messages):
    """Return the one report that stands, which must hold just what the last message said."""
    ((chart, report),) = filed(messages).items()
    assert filed(messages[-1:]) == {chart: report}
    return chart, report


def filler_numbers(lis):
    return {fields(message, "OBR")[0][3] for message in lis.messages()}


def resend(lab, case_id):
    row = lab.store.worklist.case(case_id).current
    lab.store.outbox.resend(row.id, addressed(row.summary, row.folder, lab.folder, lab.settings))


def test_cancer_that_is_corrected_to_benign_leaves_no_grade(start, lis):
    with start() as lab:
        row = lab.slide("S-1-A1")
        lab.deliver()
    with start() as lab:
        lab.store.changes.correct(row, by_hand(grade="benign"))
        lab.deliver()
    chart, report = only_report(lis.messages())
    assert (chart.patient, chart.accession) == ("TEST", "S-1")
    assert report[FINDING, ""] == report[FINDING, "A"] == "NO-ADENOCA^No adenocarcinoma found^99GLEASONNODE"
    assert (GRADE_GROUP, "A") not in report
    assert list(map(statuses, lis.messages())) == [{"P"}, {"P", "D"}]


def test_nothing_is_sent_when_nothing_has_changed_unless_someone_asks(lab, lis):
    row = lab.slide("S-1-A1")
    lab.deliver()
    lab.analyse(row.id, row.header, CANCER)
    lab.deliver()
    assert len(lab.store.worklist.case(row.case_id).results) == 2
    assert (len(lis.messages()), lab.store.outbox.backlogs()) == (1, [])
    for _ in range(2):
        resend(lab, row.case_id)
        lab.deliver()
    assert len(lis.messages()) == 3
    assert lis.messages()[1] == lis.messages()[2]


def test_what_an_unacknowledged_message_said_is_deleted_too(lab, lis):
    row = lab.slide("S-1-A1", BENIGN)
    lab.deliver()
    lose_acknowledgements(lis)
    lab.analyse(row.id, row.header, CANCER)
    lab.deliver()
    assert (GRADE_GROUP, "A") in only_report(lis.messages())[1]
    lis.answer = acknowledgement
    lab.analyse(row.id, row.header, BENIGN)  # as the last acknowledged message said
    lab.deliver()
    assert filed(lis.messages()) == filed(lis.messages()[:1])


@pytest.mark.parametrize("code", ["AE", "AR", None])
def test_what_never_reached_the_lis_is_not_deleted(lab, lis, code):
    row = lab.slide("S-1-A1")
    if code:
        lis.answer = lambda message: acknowledgement(message, code)
        lab.deliver()
    else:
        with lis.down():
            lab.deliver()
    lis.answer = acknowledgement
    lab.analyse(row.id, row.header, BENIGN)
    lab.deliver()
    assert list(map(statuses, lis.messages())) == [{"P"}]


def test_one_that_is_replaced_on_its_way_is_taken_back_too(lab, lis):
    def replace_it(message):
        lis.answer = acknowledgement
        lab.analyse(row.id, row.header, BENIGN)
        lab.summarise()
        return acknowledgement(message)

    row, lis.answer = lab.slide("S-1-A1"), replace_it
    lab.deliver()
    assert len(lis.messages()) == 2
    assert (GRADE_GROUP, "") not in only_report(lis.messages())[1]


def test_each_lis_has_deleted_only_what_it_had(tmp_path, lis):
    with Lis() as other:
        destinations = {"lis": {"address": lis.address}, "other": {"address": other.address}}
        with started_lab(tmp_path, destinations=destinations) as lab:
            with other.down():
                row = lab.slide("S-1-A1")
                lab.deliver()
            lab.analyse(row.id, row.header, BENIGN)
            lab.deliver()
    assert list(map(statuses, other.messages())) == [{"P"}]
    assert filed(lis.messages()) == filed(other.messages())


def test_observations_under_a_code_that_the_site_has_since_replaced_are_deleted(start, lis):
    with start() as lab:
        lab.slide("S-1-A1")
        lab.deliver()
    with start(codes={"LN:94734-1": "L:GG:Grade group"}) as lab:
        lab.slide("S-1-B1")
        lab.deliver()
    assert ("GG", "A") in only_report(lis.messages())[1]


def test_a_wrong_patients_report_is_retracted_under_that_patient(lab, lis):
    wrong = lab.slide("S-1-A1", PatientID="WRONG", PatientName="Wrong^Man")
    lab.deliver()
    lab.slide("S-1-B1", BENIGN, PatientID="RIGHT")
    lab.deliver()
    first, retraction, _ = lis.messages()
    assert (fields(retraction, "PID"), statuses(retraction)) == (fields(first, "PID"), {"D"})
    assert only_report(lis.messages())[0].patient == ""
    lab.delete(wrong)
    lab.deliver()
    assert only_report(lis.messages())[0].patient == "RIGHT"
    assert len(filler_numbers(lis)) == 1


def test_a_refused_retraction_is_parked_and_does_not_hold_back_the_right_report(lab, lis):
    wrong = lab.slide("S-1-A1", PatientID="WRONG")
    lab.deliver()
    lis.answer = lambda message: acknowledgement(message, "AE" if "|WRONG|" in message else "AA")
    lab.slide("S-1-B1", PatientID="RIGHT")
    lab.delete(wrong)
    lab.deliver()
    assert {chart.patient for chart in filed(lis.messages())} == {"WRONG", "RIGHT"}
    assert "retraction" in lab.store.outbox.parked(9)[0].error
    lis.answer = acknowledgement
    resend(lab, wrong.case_id)
    lab.senders[0].step()
    assert only_report(lis.messages())[0].patient == "RIGHT"


@pytest.mark.parametrize("is_acknowledged", [True, False])
def test_an_emptied_case_is_retracted_and_its_patient_forgotten(lab, lis, is_acknowledged):
    if not is_acknowledged:
        lose_acknowledgements(lis)
    row = lab.slide("S-1-A1")
    lab.deliver()
    assert filed(lis.messages())
    lis.answer = acknowledgement
    lab.delete(row)
    lab.deliver()
    lab.summarise()
    assert not filed(lis.messages())
    assert not lab.store.cases.whole(row.case_id)
    assert not lab.store.outbox.case_history.is_held_by_an_lis(row.case_id)


@pytest.mark.parametrize("is_retracted_first", [True, False])
@pytest.mark.parametrize("findings", [CANCER, BENIGN])
def test_a_case_that_is_emptied_and_sent_again_keeps_its_number(lab, lis, is_retracted_first, findings):
    row = lab.slide("S-1-A1")
    lab.deliver()
    lab.delete(row)
    if is_retracted_first:
        lab.deliver()
    lab.summarise()
    lab.slide("S-1-A1", findings, StudyInstanceUID="1.9")
    lab.deliver()
    assert ((GRADE_GROUP, "A") in only_report(lis.messages())[1]) == (findings is CANCER)
    assert len(filler_numbers(lis)) == 1
    assert not lab.store.outbox.backlogs()


def test_two_cases_of_one_accession_do_not_share_a_number(lab, lis):
    first = lab.slide("S-1-A1", PatientID="ONE")
    lab.deliver()
    lab.slide("S-1-B1", PatientID="TWO")
    lab.delete(first)
    lab.deliver()
    lab.slide("S-1-A1", PatientID="ONE", StudyInstanceUID="1.9")
    lab.deliver()
    one, two = filed(lis.messages())
    assert {one.patient, two.patient} == {"ONE", "TWO"}
    assert one.filler_number != two.filler_number


@pytest.mark.parametrize("seed", range(3))
def test_after_any_changes_and_faults_the_lis_holds_the_last_report_alone(lab, lis, seed):
    rng, rows = random.Random(seed), []
    answers = [acknowledgement, lambda _: "garbled\rMSA|AA|", lambda message: acknowledgement(message, "AE")]
    for _ in range(8):
        if rows and rng.random() < 0.5:
            lab.delete(rows.pop(rng.randrange(len(rows))))
        else:
            barcode, findings = f"S-1-{rng.choice('ABC')}1", rng.choice([BENIGN, CANCER, UNJUDGED])
            rows.append(lab.slide(barcode, findings, PatientID=rng.choice(["ONE", "ONE", "TWO"])))
        lis.answer = rng.choice(answers)
        lab.summarise()
        lab.senders[0].step()
    lis.answer = acknowledgement
    for row in rows:
        lab.delete(row)
    lab.slide("S-1-D1", BENIGN, PatientID="ONE")
    lab.deliver()
    ((chart, report),) = filed(lis.messages()).items()
    assert chart.patient == "ONE"
    assert {specimen for code, specimen in report if code == FINDING} == {"", "D"}
    assert (GRADE_GROUP, "") not in report


@pytest.mark.parametrize(
    ("code", "error", "is_parked"),
    [("AE", "", True), ("CE", "", True), ("AR", "204", True), ("AR", "207", False), ("CR", "", False)],
)
def test_a_fault_of_the_content_is_parked_until_it_is_sent_again(
    lab, lis, monkeypatch, code, error, is_parked
):
    seen, now = [], time.time()
    lis.answer = lambda text: seen.append(text) or acknowledgement(text, code, "Why") + f"ERR|||{error}|E\r"
    row = lab.slide("S-1-A1")
    lab.summarise()
    for days in (0, 1, -400):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        lab.senders[0].step()
    assert len(seen) == (1 if is_parked else 3)
    assert [(case_id, "Why" in error) for _, case_id, error in lab.store.outbox.parked(9)] == [
        (row.case_id, True)
    ] * is_parked
    lis.answer = acknowledgement
    resend(lab, row.case_id)
    lab.senders[0].step()
    assert (lis.messages(), lab.store.outbox.backlogs()) == (seen[:1], [])


@pytest.mark.parametrize(
    ("second", "submitted", "total"), [(BENIGN, None, "3"), (UNJUDGED, None, None), (UNJUDGED, 2, "4")]
)
def test_the_total_of_cores_is_given_only_where_it_is_known(lab, lis, second, submitted, total):
    if submitted:
        lab.store.orders.replace(
            OrderLine(container=f"S-1-{name}1", accession="S-1", specimen=name, cores=submitted)
            for name in "AB"
        )
    lab.slide("S-1-A1")
    lab.slide("S-1-B1", second)
    lab.deliver()
    _, report = only_report(lis.messages())
    assert (report.get((ALL_CORES, "")), report[JUDGED, ""]) == (total, "3" if second is BENIGN else "2")


def test_what_the_release_sent_is_deleted_once_it_no_longer_holds(tmp_path, start, lis):
    released = shared("released/v2")
    data = shutil.copytree(released / "data", tmp_path / "data", copy_function=shutil.copyfile)
    for path in (data, *data.rglob("*/")):
        path.chmod(0o700)
    sent = [f"MSH|{text.strip()}" for text in (released / "sent.hl7").read_bytes().decode().split("MSH|")[1:]]
    pattern = r"(?P<accession>S\d+-\d+)-(?P<specimen>[A-Z])(?P<block>\d+)-(?P<level>\d+)(-(?P<stain>.+))?"
    with start(containers={"pattern": pattern}) as lab:
        first, second = (lab.store.cases.whole(number).slides[0] for number in (1, 2))
        lab.store.changes.correct(first, by_hand(grade="benign"))
        lab.delete(second)
        lab.deliver()
    assert not set(map(control_id, sent)) & set(map(control_id, lis.messages()))
    # The release gave the accession as its filler number, so this LIS files by the accession alone.
    numbers = {fields(message, "OBR")[0][2]: fields(message, "OBR")[0][3] for message in lis.messages()}
    for accession, number in numbers.items():
        sent = [message.replace(f"|{accession}|{accession}|", f"|{accession}|{number}|") for message in sent]
    assert filed([*sent, *lis.messages()]) == filed(lis.messages())
    assert {chart.accession for chart in filed(lis.messages())} == {"S27-1", "S27-3"}
    assert [statuses(message) for message in lis.messages() if "|S27-3|" in message] == [{"P"}]
