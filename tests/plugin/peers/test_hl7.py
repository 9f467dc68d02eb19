"""Messages to an LIS over loopback, read and validated by hl7apy, which did not write them."""

import json
import re
import socket
import ssl
import threading
import time
from contextlib import suppress

import pytest
import trustme
from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.parser import parse_message

from conformance.lis import Lis, acknowledgement
from plugin.config.settings import Destination, Settings
from plugin.operate.pacs_check import check_pacs
from plugin.peers.connect import peer_for
from plugin.peers.hl7.encoding import read_acknowledgement
from plugin.peers.peer import PeerError
from tests.models.case.cases import slide
from tests.plugin.lab import BENIGN, CANCER, started_lab


@pytest.fixture
def lis():
    with Lis() as lis:
        yield lis


@pytest.fixture
def lab(tmp_path, lis):
    with started_lab(tmp_path, destinations={"lis": {"address": lis.address}}) as lab:
        yield lab


def parsed(text):
    message = parse_message(text, validation_level=VALIDATION_LEVEL.STRICT)
    assert message.validate()
    return message.oru_r01_patient_result


def observations(text):
    return [group.obx for group in parsed(text).oru_r01_order_observation.oru_r01_observation]


def values(text):
    """By code and specimen."""
    return {(obx.obx_3.ce_1.value, obx.obx_4.value): obx.obx_5.to_er7() for obx in observations(text)}


def statuses(text):
    request = parsed(text).oru_r01_order_observation.obr
    return {request.obr_25.value, *(obx.obx_11.value for obx in observations(text))}


def unescaped(text):
    letters = dict(zip("FSTRE", "|^&~\\", strict=True))
    return re.sub(
        r"\\(\w+)\\", lambda found: letters.get(found[1]) or bytes.fromhex(found[1][1:]).decode(), text
    )


def error_of(lab):
    (backlog,) = lab.store.outbox.backlogs()
    return backlog.error


def test_a_summary_goes_with_coded_values_by_specimen_and_the_reports_text(lab, lis):
    first = lab.slide("S-1-A1", PatientName="Doe^John^Q^Dr^Jr", PatientBirthDate="19500102")
    lab.slide("S-1-B1", BENIGN, PatientName="Doe^John^Q^Dr^Jr")
    lab.slide("S-1-C1", slide("", "").findings, PatientName="Doe^John^Q^Dr^Jr")
    lab.deliver()
    (message,) = lis.messages()
    patient, found = parsed(message).oru_r01_patient.pid, values(message)
    assert [patient.pid_3.value, patient.pid_5.value, patient.pid_7.value] == [
        "TEST",
        "Doe^John^Q^Jr^Dr",
        "19500102",
    ]
    assert parsed(message).oru_r01_order_observation.obr.obr_2.value == "S-1"
    assert statuses(message) == {"P"}
    assert [found.get(("44651-8", name)) for name in ("", *"ABC")] == ["1", "1", "0", None]
    assert [found.get(("TOTAL-CORES", name)) for name in ("", *"ABC")] == ["3", "2", "1", None]
    assert [found.get(("44652-6", name)) for name in ("", *"ABC")] == [None, "2", "1", None]
    assert [found["121071", name].split("^")[0] for name in "ABC"] == [
        "1187332001",
        "NO-ADENOCA",
        "NOT-ASSESSED",
    ]
    assert found["94734-1", "A"] == "1279714001^Grade group 2 (Gleason score 3 + 4 = 7)^SCT"
    assert (found["35266-6", "A"], found["44618-7", "A"], found.get(("35266-6", "B"))) == ("7", "4", None)
    notice, *lines = (unescaped(value) for (code, _), value in found.items() if code == "66117-3")
    assert notice.startswith("PRELIMINARY")
    assert lines == lab.store.cases.whole(first.case_id).report.as_text().splitlines()
    assert not lab.store.outbox.backlogs()


@pytest.mark.parametrize("name", ["A|B&C~D", "Đặng 山田", "a\rOBX|9\nb", "a\x1c\rb\x0bc", '""', "a\u2028b"])
def test_names_stay_text(lab, lis, name):
    lab.slide("S-1-A1", PatientName=f"{name}^Jo", PatientID=f"1^{name}2")
    lab.deliver()
    (message,) = lis.messages()
    patient = parsed(message).oru_r01_patient.pid
    assert {segment[:3] for segment in message.splitlines()} == {"MSH", "PID", "OBR", "OBX"}
    written = [field.split("^") for field in message.split("\r")[1].split("|")]
    assert [list(map(unescaped, written[number])) for number in (3, 5)] == [[f"1^{name}2"], [name, "Jo"]]
    assert patient.pid_5.xpn_2.value == "Jo"
    assert written[5][0] != '""'


@pytest.mark.parametrize("patient_ids", [("ONE", "OTHER"), ("",), ("UNKNOWN",)])
def test_a_case_without_one_sure_patient_is_filed_under_none(lab, lis, patient_ids):
    for specimen, patient_id in zip("AB", patient_ids, strict=False):
        lab.slide(f"S-1-{specimen}1", PatientID=patient_id)
    lab.deliver()
    (message,) = lis.messages()
    assert not parsed(message).oru_r01_patient
    assert not re.search(r"\b(ONE|OTHER)\b", message)


def test_the_sites_names_and_codes_are_used(tmp_path, lis):
    names = {"sending_facility": "LAB|1", "receiving_application": "LIS^1.2.3^ISO", "receiving_facility": 7}
    codes = {"LN:66117-3": "L:PBX:Biopsy", "SCT:1187332001": "SNM:M-81403:Adenocarcinoma"}
    codes["SCT:110396000"] = "L:NEG:Negative"  # as a released settings file names the benign finding
    with started_lab(tmp_path, destinations={"lis": {"address": lis.address} | names}, codes=codes) as lab:
        lab.slide("S-1-A1", PatientName="")
        lab.slide("S-1-B1", BENIGN, PatientName="")
        lab.deliver()
    (message,) = lis.messages()
    assert message.startswith(r"MSH|^~\&|GLEASON|LAB\F\1|LIS^1.2.3^ISO|7|")
    assert parsed(message).oru_r01_order_observation.obr.obr_4.value == "PBX^Biopsy^L"
    assert values(message)["121071", "A"] == "M-81403^Adenocarcinoma^SNM"
    assert values(message)["121071", "B"] == "NEG^Negative^L"


def test_a_summary_without_text_score_or_lengths_still_goes(lab, lis):
    lab.slide("S-1-A1", CANCER)
    lab.summarise()
    (path,) = lab.folder.root.glob("results/*/case-summary.json")
    path.with_name("case-report.txt").unlink()
    unknown = dict.fromkeys(("accession", "highest_gleason_score", "cancer_length_mm", "tissue_length_mm"))
    path.write_text(json.dumps(json.loads(path.read_text()) | unknown))
    lab.deliver()
    (message,) = lis.messages()
    found = values(message)
    assert found["94734-1", ""] == "^Grade group 2"
    assert not {("35266-6", ""), ("44618-7", "")} & set(found)
    assert "Adenocarcinoma, grade group 2" in found.values()
    assert parsed(message).oru_r01_order_observation.obr.obr_2.value == "S-1"


ANSWERS = {
    "AE (Doe & Co is unknown)": lambda message: acknowledgement(message, "AE", r"Doe \T\ Co is unknown"),
    "AR (Doe)": lambda message: (acknowledgement(message, "AR") + "ERR||||E||||Doe\r").replace("\r", "\r\n"),
    "CE (Doe": lambda message: acknowledgement("|" * 9, "CE", r"Doe \Q\ "),
    "acknowledged another message": lambda message: acknowledgement("|" * 9 + "1"),
    "code that HL7 does not know": lambda message: acknowledgement(message, "OK"),
    "no HL7 acknowledgement": lambda message: "Doe",
    "no acknowledgement within": lambda message: None,
}


@pytest.mark.parametrize("shown", ANSWERS)
def test_without_its_acknowledgement_the_same_message_goes_again(lab, lis, caplog, monkeypatch, shown):
    seen = []
    if shown == "no acknowledgement within":
        monkeypatch.setattr("plugin.peers.hl7.mllp.STALL_TIMEOUT_S", 1)
    lis.answer = lambda message: seen.append(message) or ANSWERS[shown](message)
    lab.slide("S-1-A1")
    lab.summarise()
    lab.senders[0].step()
    assert shown in error_of(lab)
    is_parked = shown[:2] in ("AE", "CE")
    assert ("It is parked" if is_parked else "Will try again") in caplog.text
    assert lab.store.outbox.backlogs()[0][-2:] == (not is_parked, is_parked)
    assert "Doe" not in caplog.text
    monkeypatch.undo()
    lis.answer = acknowledgement
    lab.deliver()
    assert (lis.messages()[-1:], lab.store.outbox.backlogs()) == (seen, [])


@pytest.mark.parametrize("answer", ["", "MSH", "MSH|", "MSA|AA|1", r"MSH|^~\&|LIS"])
def test_a_fragment_is_no_acknowledgement(answer):
    assert read_acknowledgement(answer) is None


def test_a_refused_message_holds_back_no_other(lab, lis):
    lis.answer = lambda message: acknowledgement(message, "AE" if "|S-1|" in message else "AA")
    lab.slide("S-1-A1")
    lab.slide("S-2-A1", StudyInstanceUID="1.2", AccessionNumber="S-2")
    lab.deliver()
    assert ["|S-2|" in message for message in lis.messages()] == [True]


def test_an_answer_that_never_ends_times_out(tmp_path, monkeypatch):
    def trickle():
        with server.accept()[0] as connection, suppress(OSError):
            while connection.send(b"\x0b"):
                time.sleep(0.05)

    monkeypatch.setattr("plugin.peers.hl7.mllp.STALL_TIMEOUT_S", 1)
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=trickle, daemon=True).start()
        address = f"mllp://127.0.0.1:{server.getsockname()[1]}"
        with started_lab(tmp_path, destinations={"lis": {"address": address}}) as lab:
            lab.slide("S-1-A1")
            lab.summarise()
            lab.senders[0].step()
            assert "no acknowledgement within" in error_of(lab)


def test_tls_checks_the_certificate_and_a_test_sends_nothing(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Lis(tls=context) as lis:
        destinations = {"lis": Destination(address=lis.address, tls=True)}
        with pytest.raises(PeerError, match="certificate that is not trusted"):
            peer_for(destinations["lis"], Settings()).ping()
        with started_lab(
            tmp_path / "data", destinations=destinations, tls={"authority": tmp_path / "ca.pem"}
        ) as lab:
            peer_for(destinations["lis"], lab.settings).ping()
            lab.slide("S-1-A1")
            lab.deliver()
        assert len(lis.messages()) == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"address": "mllp://lis:1", "reject_outdated": True}, "is for a PACS"),
        ({"address": "PACS@pacs:1", "sending_facility": "LAB"}, "are for an LIS"),
    ],
)
def test_a_setting_of_another_protocol_is_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        Destination(**settings)


def test_check_pacs_sends_an_lis_one_report(lis):
    said = []
    assert check_pacs(peer_for(Destination(address=lis.address), Settings()), "lis", said.append)
    assert said[0].split() == ["case_summary", "accepted", "(HL7", "ORU^R01)"]
    assert [parsed(message).oru_r01_patient.pid.pid_3.value for message in lis.messages()] == ["TEST"]
