"""The node as a user of DICOMweb services that answer in all sorts of ways."""

import json
from urllib.parse import parse_qs

import pytest
from pydicom import dcmread
from werkzeug import Response

from conformance.archive import Archive
from plugin.config.settings import Destination, Settings
from plugin.peers.connect import peer_for
from plugin.peers.peer import PeerError
from tests.support import small_slide

LOGIN_PAGE = "<!DOCTYPE html><html><body>Log in</body></html>"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return small_slide(tmp_path_factory.mktemp("slide"), downsamples=[4])[0]


@pytest.fixture
def archive():
    with Archive() as archive:
        yield archive


def problem(archive, file, **options):
    ((_, problem),) = peer_for(Destination(address=archive.url, **options), Settings()).store([file])
    return problem


def failed_json(reason):
    return json.dumps({"00081198": {"vr": "SQ", "Value": [{"00081197": {"vr": "US", "Value": [reason]}}]}})


def failed_xml(reason, namespace=' xmlns="http://dicom.nema.org/PS3.19/models/NativeDICOM"'):
    return (
        f'<NativeDicomModel{namespace}><DicomAttribute tag="00081198" vr="SQ"><Item number="1">'
        f'<DicomAttribute tag="00081197" vr="US"><Value number="1">{reason}</Value></DicomAttribute>'
        "</Item></DicomAttribute></NativeDicomModel>"
    )


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (200, "", None),
        (200, "{}", None),
        (200, "[]", None),
        (200, "OK", None),
        (200, '{"00081198": {"vr": "SQ"}}', None),
        (200, "<NativeDicomModel/>", None),
        (204, "", None),
        (409, failed_json(45070), None),
        (409, failed_json(0x0111), None),
        (409, failed_xml(45070), None),
        (409, failed_json(0xA700), "0xA700"),
        (200, failed_json(0xC000), "0xC000"),
        (202, failed_xml(0xA900, namespace=""), "0xA900"),
        (409, "", "HTTP 409"),
        (302, "", "HTTP 302"),
        (200, LOGIN_PAGE, "no DICOMweb answer"),
    ],
)
def test_what_counts_as_stored(archive, file, status, body, expected):
    archive.intercept = lambda request: Response(body, status, {"Location": f"{archive.url}/elsewhere"})
    said = problem(archive, file)
    assert said is None if expected is None else expected in said


def test_a_web_page_counts_as_stored_if_the_object_can_then_be_found(archive, file):
    archive.intercept = lambda request: Response(LOGIN_PAGE) if request.method == "POST" else None
    assert problem(archive, file)
    archive.add([file])
    assert problem(archive, file) is None


class TokenService:
    def __init__(self, archive, life_s=3600, takes_basic=True):
        self.issued, self.valid, self.life_s, self.takes_basic = 0, None, life_s, takes_basic
        self.options = {"token_url": f"{archive.url}/token", "client_id": "node", "client_secret": "s3cret"}
        archive.intercept = self.answer

    def answer(self, request):
        if not request.path.endswith("/token"):
            return (
                None
                if request.headers.get("Authorization") == f"Bearer {self.valid}"
                else Response(status=401)
            )
        form = parse_qs(request.get_data(as_text=True))
        basic = request.authorization.password if request.authorization and self.takes_basic else None
        if form.get("client_secret", [basic]) != ["s3cret"] or form["grant_type"] != ["client_credentials"]:
            return Response('{"error": "invalid_client"}', 401)
        self.issued += 1
        self.valid, self.scope = f"token-{self.issued}", form.get("scope")
        return Response(
            json.dumps({"access_token": self.valid, "token_type": "Bearer", "expires_in": self.life_s})
        )


@pytest.mark.parametrize("takes_basic", [True, False])
def test_a_token_is_kept_until_it_is_refused(archive, file, takes_basic):
    service = TokenService(archive, takes_basic=takes_basic)
    assert [problem(archive, file, scope="dicom", **service.options) for _ in range(2)] == [None, None]
    assert (service.issued, service.scope) == (1, ["dicom"])
    service.valid = "withdrawn"
    assert problem(archive, file, scope="dicom", **service.options) is None
    assert service.issued == 2
    assert archive.instances == [dcmread(file)] * 3


def test_a_token_is_renewed_before_it_ends(archive, file):
    service = TokenService(archive, life_s=5)
    assert [problem(archive, file, **service.options) for _ in range(2)] == [None, None]
    assert service.issued == 2


def test_a_wrong_secret_is_named_and_not_shown(archive, file):
    with pytest.raises(PeerError, match="invalid_client; check client_id") as raised:
        problem(archive, file, **TokenService(archive).options | {"client_secret": "mistyped"})
    assert "mistyped" not in str(raised.value)
