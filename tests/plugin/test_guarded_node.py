"""A node as a hospital sets it up: TLS, allowed callers, rules, several destinations and retention."""

import os
import socket
import ssl
import stat
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
import trustme
from pydicom import dcmread, examples, uid
from pynetdicom import AE

from conformance.node_process import NodeProcess, free_ports
from conformance.pacs import CASE_SUMMARY, Pacs
from plugin.config.settings_file import load_settings
from plugin.peers.connect import peer_for
from plugin.peers.peer import PeerError
from tests.slide_forms import edit
from tests.support import gleason_node, identity_with, row_of, small_slide, wait_until

TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("site"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "node.pem")
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "stranger.pem")
    (folder / "tls.toml").write_text(tls_section := '[tls]\ncertificate = "node.pem"\nauthority = "ca.pem"')
    tls = load_settings(folder / "tls.toml").tls
    with Pacs(tls=tls.context(ssl.Purpose.CLIENT_AUTH)) as archive, Pacs() as viewer:
        (folder / "node.toml").write_text(f"""
            quiet_seconds = 0.5
            incomplete_seconds = 1
            case_quiet_seconds = 0
            keep_days = 0.00002
            dicom_tls = true
            web_tls = true
            stow_token = "{TOKEN}"
            other_objects = "discard"
            allow = ["SCANNER@127.0.0.0/8", "REMOTE@192.0.2.7"]
            [destinations.archive]
            address = "{archive.address}"
            tls = true
            storage_commitment = true
            [destinations.viewer]
            address = "{viewer.address}"
            objects = ["picture"]
            [rules]
            skip_description = ["skin"]
            {tls_section}""")
        with NodeProcess(
            folder / "data", "--config", folder / "node.toml", tls=tls.context(ssl.Purpose.SERVER_AUTH)
        ) as node:
            admin = node.visitor(authority=folder / "ca.pem")
            yield SimpleNamespace(
                folder=folder, node=node, admin=admin, archive=archive, viewer=viewer, tls=tls
            )


def sender(site, title="SCANNER", certificate="node.pem", tls=True, address=None, token=""):
    address = address or f"GLEASON@127.0.0.1:{site.node.dicom_port}"
    (site.folder / "sender.toml").write_text(f"""
        ae_title = "{title}"
        destinations.node = {{ address = "{address}", tls = {str(tls).lower()}, token = "{token}" }}
        tls = {{ authority = "ca.pem"{f', certificate = "{certificate}"' if certificate else ""} }}""")
    settings = load_settings(site.folder / "sender.toml")
    return peer_for(settings.destinations["node"], settings)


def problems(peer, paths):
    return [problem for _, problem in peer.store(paths) if problem]


def modes_within(root):
    """The running node may remove a file or folder meanwhile."""
    modes = {root: root.stat().st_mode}
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in folders + files):
            with suppress(FileNotFoundError):
                modes[path] = path.lstat().st_mode
    return modes


def spooled(site):
    return list(site.node.data.glob("spool/*"))


def test_each_destination_gets_its_own_objects_and_retention_waits_for_all(site, tmp_path, monkeypatch):
    identity = identity_with(
        "Präparat-77", PatientName="Ström^Åke", PatientID="ID-4711", AccessionNumber="ACC-4711"
    )
    study, (fine, coarse) = identity.StudyInstanceUID, small_slide(tmp_path, identity)
    monkeypatch.setattr(site.archive, "commits", lambda sop_uid: False)
    with site.viewer.down():
        assert problems(sender(site), [fine]) == []
        site.archive.reports(study, 2, 200)  # sent again, as the archive would not commit to it
    assert len({report.SOPInstanceUID for report in site.archive.reports(study)}) == 1
    assert [dataset.Modality for dataset in wait_until(lambda: site.viewer.objects(study))] == ["OT"]
    modes = modes_within(site.node.data)
    assert {"jobs.sqlite", "report.dcm"} <= {path.name for path in modes}
    assert [path for path, mode in modes.items() if mode & 0o077 and not stat.S_ISLNK(mode)] == []
    assert len(spooled(site)) == 1

    monkeypatch.undo()
    wait_until(lambda: not spooled(site))
    for again in ([coarse], [fine]):  # after retention, neither a late level nor a resend is news
        assert problems(sender(site), again) == []
        wait_until(lambda: not spooled(site))
    assert len({report.SOPInstanceUID for report in site.archive.reports(study)}) == 1
    assert "Deleted the pixels" in site.node.log
    assert not any(word in site.node.log for word in ("Ström", "4711", "Präparat", study))


@pytest.mark.parametrize(
    ("who", "cause"),
    [
        ({"title": "STRANGER"}, "rejected the association"),
        ({"title": "REMOTE"}, "rejected the association"),
        ({"certificate": "stranger.pem"}, "the node's certificate"),
        ({"certificate": None}, "wants a certificate"),
        ({"tls": False}, "whether it wants TLS"),
    ],
)
def test_a_stranger_does_not_get_in(site, who, cause):
    with pytest.raises(PeerError, match=cause):
        sender(site, **who).ping()


def test_over_tls_the_login_cookie_is_kept_from_plain_http_and_from_scripts(site):
    (cookie,) = site.admin.session.cookies
    assert cookie.secure
    assert cookie.has_nonstandard_attr("HttpOnly")


def test_a_silent_caller_holds_up_no_other(site):
    with (
        socket.create_connection(("127.0.0.1", site.node.dicom_port)),
        socket.create_connection(("127.0.0.1", site.node.web_port)),
    ):
        entity = AE("SCANNER")
        entity.add_requested_context("1.2.840.10008.1.1")
        entity.acse_timeout = entity.connection_timeout = 15  # less than the node waits for the silent one
        tls_args = site.tls.context(ssl.Purpose.SERVER_AUTH), "127.0.0.1"
        association = entity.associate("127.0.0.1", site.node.dicom_port, tls_args=tls_args)
        assert association.send_c_echo().Status == 0
        association.release()
        assert site.node.get("/healthz")[0] == 200


def test_the_node_does_not_deliver_to_an_impostor(site):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(site.folder / "stranger.pem")
    with Pacs(tls=context) as impostor, pytest.raises(PeerError, match="shows a certificate"):
        sender(site, address=impostor.address).ping()


def test_other_objects_are_discarded_and_other_slides_listed_with_their_rule(site, tmp_path):
    private = examples.ct
    private.save_as(tmp_path / "ct.dcm")
    private.SOPClassUID = private.file_meta.MediaStorageSOPClassUID = "1.3.6.1.4.1.9590.100.9"
    private.save_as(tmp_path / "private.dcm")
    identity = identity_with("other", StudyDescription="Skin, left arm")
    assert (
        problems(
            sender(site), [tmp_path / "ct.dcm", tmp_path / "private.dcm", *small_slide(tmp_path, identity)]
        )
        == []
    )
    wait_until(lambda: "rules.skip_description" in row_of(site.admin, "other"))
    assert site.archive.objects(identity.StudyInstanceUID) == []
    assert "skin" not in site.node.log.lower()


def test_stow_rs_needs_the_token_and_stores_only_whole_parts(site, tmp_path):
    identity = identity_with("web")
    files, url = small_slide(tmp_path, identity, downsamples=[4, 8]), f"{site.node.url}dicom-web"
    for token in ("", TOKEN[:-1]):
        assert "HTTP 401" in problems(sender(site, address=url, token=token), files[:1])[0]

    def post(path, *parts, end=b"--b--"):
        body = (
            b"".join(b"--b\r\nContent-Type: application/dicom\r\n\r\n" + part + b"\r\n" for part in parts)
            + end
        )
        headers = {"Content-Type": 'multipart/related; type="application/dicom"; boundary=b'}
        with requests.Session() as session:
            session.trust_env = False
            return session.post(
                url + path, body, headers=headers, auth=("", TOKEN), verify=site.folder / "ca.pem"
            )

    assert post("/studies", files[0].read_bytes()[:-99], end=b"").status_code == 400
    assert post("/studies/1.2.3", files[0].read_bytes()).status_code == 409
    assert not row_of(site.admin, "web")
    mixed = post("/studies", files[0].read_bytes(), b"no DICOM")
    assert mixed.status_code == 202
    assert mixed.json()["00081199"]["Value"][0]["00081155"]["Value"] == [dcmread(files[0]).SOPInstanceUID]
    assert problems(sender(site, address=url, token=TOKEN), files) == []
    assert site.archive.reports(identity.StudyInstanceUID, 1, 60, CASE_SUMMARY)


def test_no_value_from_a_file_becomes_a_path(site, tmp_path):
    identity = identity_with("../../escape")
    (path,) = small_slide(tmp_path, identity, downsamples=[4])
    with pytest.warns(UserWarning, match="Invalid value for VR UI"):
        edit(path, SeriesInstanceUID="../../escape")
    assert problems(sender(site), [path]) == []
    assert site.archive.reports(identity.StudyInstanceUID, 1, 60)
    assert [path for path in modes_within(site.folder.parent) if "escape" in path.name] == []


def test_doctor_names_what_is_wrong_and_passes_the_rest(site):
    config = site.folder / "doctor.toml"
    ports = f"dicom_port = {site.node.dicom_port}\nweb_port = {free_ports(1)[0]}\nmin_free_gb = 1e9\n"
    config.write_text(ports + (site.folder / "node.toml").read_text())
    with site.viewer.down():
        run = gleason_node("doctor", "--config", config)
    failed = [line[5:].split(":")[0] for line in run.stdout.splitlines() if line.startswith("FAIL")]
    assert (run.returncode, failed) == (1, ["disk", "DICOM port", "destination viewer"])
    assert "it analysed a drawing" in run.stdout


@pytest.mark.long
def test_check_pacs_names_each_refusal_and_the_setting_that_avoids_it():
    def answer(dataset):
        return 0xA900 if dataset.Modality == "SEG" else 0

    with Pacs(answer=answer, refused_classes=[uid.MicroscopyBulkSimpleAnnotationsStorage]) as pacs:
        run = gleason_node("check-pacs", pacs.address)
    assert [line.split()[0] for line in run.stdout.splitlines() if "REFUSED" in line] == [
        "heat_maps",
        "outlines",
    ]
    assert 'objects = ["report", "regions", "picture", "case_summary"]' in run.stdout
    assert run.returncode == 1
