"""Hospital accounts, against OpenLDAP and 389 Directory Server. The pages run in this process."""

import re
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest

from models.base.errors import GleasonError
from plugin.config.accounts import Ldap, Role
from plugin.config.settings import Settings, SettingsError, Tls
from plugin.config.settings_file import load_settings
from plugin.operate.accounts import Accounts
from plugin.peers.directory import DirectoryError, UnreliableDirectoryError
from plugin.peers.ldap import LdapDirectory
from plugin.store.folder.data_folder import DataFolder
from plugin.store.store import JobStore
from plugin.web.app import create_app
from tests.plugin.web.pages import parts_without_workers
from tests.plugin.web.slapd import PASSWORD, SERVICE, STAFF, AlwaysInChain, DirectoryServer389, Slapd, group

LOCAL_PASSWORD = "a local password"


@pytest.fixture(scope="module")
def slapd(tmp_path_factory):
    with Slapd(tmp_path_factory.mktemp("slapd")) as slapd:
        yield slapd


@pytest.fixture(scope="module")
def ds389(tmp_path_factory):
    with DirectoryServer389(tmp_path_factory.mktemp("389")) as server:
        yield server


@pytest.fixture(params=["slapd", "ds389"])
def server(request):
    return request.getfixturevalue(request.param)


def section(slapd, **changes):
    values = {
        "address": slapd.ldaps,
        "authority": slapd.authority,
        "bind_dn": SERVICE,
        "bind_password": "service",
        "user_base": STAFF,
        "name_attributes": "sAMAccountName, userPrincipalName, uid, mail",
        "admin_groups": "CN=Admins, DC=example, DC=org",
        "viewer_groups": [group("readers"), group("hidden")],
        "blind_groups": [group("blind")],
    }
    return Ldap(**values | changes)


def directory(slapd, **changes):
    return LdapDirectory(section(slapd, **changes), Tls())


@pytest.fixture
def pages(slapd, tmp_path):
    with pages_for(slapd, tmp_path) as pages:
        yield pages


@contextmanager
def pages_for(server, data):
    folder, settings = DataFolder(data), Settings(ldap=section(server))
    with closing(JobStore(folder.job_store)) as store:
        store.users.put("ada", Role.ADMIN, LOCAL_PASSWORD)
        app = create_app(parts := parts_without_workers(settings, folder, store))

        def log_in(name, password=PASSWORD):
            client = app.test_client()
            token = re.search('name="csrf_token" value="(.+?)"', client.get("/login").text)[1]
            return client, client.post(
                "/login", data={"name": name, "password": password, "csrf_token": token}
            )

        def later(client):
            """The status of the audit page, five minutes on."""
            with client.session_transaction() as session:
                parts.sessions.find(session["token"]).confirmed_at -= 300
            return client.get("/audit").status_code

        yield SimpleNamespace(log_in=log_in, later=later, users=store.users, accounts=Accounts(folder, store))


@pytest.mark.parametrize("way", ["ldaps", "starttls"])
@pytest.mark.parametrize(
    ("typed", "name", "role", "is_blind"),
    [
        (" ANNA ", "anna", Role.ADMIN, False),  # by member
        ("Søren", "søren", Role.VIEWER, False),  # by uniqueMember
        ("blinda", "blinda", Role.VIEWER, True),  # by memberUid
        ("mem", "mem", Role.VIEWER, False),  # by memberOf alone
        ("HOSPITAL\\win", "Win", Role.VIEWER, False),
        ("ada@example.org", "ada", Role.VIEWER, False),
        ("nurse", "nurse", None, False),
        ("off", "off", None, False),
    ],
)
def test_roles_come_from_groups(server, way, typed, name, role, is_blind):
    account = directory(server, address=getattr(server, way)).log_in(typed, PASSWORD)
    assert (account.name, account.role, account.is_blind) == (name, role, is_blind)


@pytest.mark.parametrize("password", ["", " ", "wrong", "pässword five"])
def test_a_wrong_or_empty_password_is_refused(server, password):
    assert directory(server).log_in("anna", password) is None


@pytest.mark.parametrize(
    "name",
    [
        "",
        "ann*",
        "*",
        "anna)(uid=*",
        "(anna",
        "anna\\",
        "ann\\61",
        "anna\0",
        "an=na",
        "twin",
        "twin@example.org",
    ],
)
def test_a_name_means_exactly_one_account_or_none(server, name):
    assert directory(server).log_in(name, PASSWORD) is None


@pytest.mark.parametrize("way", ["ldaps", "starttls"])
def test_the_certificate_and_its_name_are_checked(slapd, way, tmp_path):
    with Slapd(tmp_path, "dc1.example.org") as misnamed:
        with pytest.raises(DirectoryError, match="mismatch"):
            directory(misnamed, address=getattr(misnamed, way)).log_in("anna", PASSWORD)
        with pytest.raises(DirectoryError, match="certificate verify failed"):
            directory(slapd, address=getattr(slapd, way), authority=misnamed.authority).log_in(
                "anna", PASSWORD
            )


def test_a_server_without_tls_is_passed_over(slapd, tmp_path):
    with Slapd(tmp_path, None) as plain:
        with pytest.raises(DirectoryError, match=r"(?i)starttls"):
            directory(slapd, address=plain.starttls).log_in("anna", PASSWORD)
        assert directory(slapd, address=[plain.starttls, plain.ldaps, slapd.ldaps]).log_in("anna", PASSWORD)


@pytest.mark.parametrize(("setting", "value"), [("bind_password", "old"), ("user_base", f"ou=gone,{STAFF}")])
def test_a_wrong_setting_is_not_taken_for_a_wrong_password(slapd, setting, value):
    with pytest.raises(DirectoryError, match=setting.replace("password", "dn")):
        directory(slapd, **{setting: value}).log_in("anna", PASSWORD)


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ('address = "dc1"\nadmin_groups = "cn=a"', "ldaps://HOST"),
        ('address = "ldaps://dc1:x"\nadmin_groups = "cn=a"', "ldap.address"),
        ('address = "ldaps://dc1"\nadmin_groups = "Pathologists"', "no distinguished name"),
        ('address = "ldaps://dc1"', "who may log in"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, lines, complaint):
    (file := tmp_path / "node.toml").write_text(
        f'[ldap]\nbind_dn = "a"\nbind_password = "b"\nuser_base = "dc=c"\n{lines}'
    )
    with pytest.raises(SettingsError, match=complaint):
        load_settings(file)


def test_hospital_accounts_get_their_pages(pages):
    assert "logged in through the directory" in pages.log_in("Anna")[0].get("/audit").text
    assert pages.log_in("blinda")[0].get("/audit").status_code == 403
    assert pages.users.get("blinda").is_blind
    assert pages.users.get("anna").password_hash == ""
    client, answer = pages.log_in("nurse")
    assert (answer.status_code, "none of the groups" in answer.text) == (403, True)
    assert client.get("/audit").status_code == 302
    with pytest.raises(GleasonError, match="hospital account"):
        pages.accounts.change_password("anna", lambda: LOCAL_PASSWORD)


def test_a_local_user_is_not_taken_over_by_a_hospital_account_of_that_name(pages):
    local, _ = pages.log_in("ada", LOCAL_PASSWORD)
    assert pages.log_in("ada")[1].status_code == 401
    for name in ("ada@example.org", "HOSPITAL\\ada"):
        assert "has a local user named ada" in pages.log_in(name)[1].text
    assert local.get("/audit").status_code == 200


def test_while_the_directory_is_down_only_new_hospital_logins_fail(pages, slapd):
    at_work, _ = pages.log_in("anna")
    with slapd.down():
        assert {pages.log_in("anna")[1].status_code for _ in range(7)} == {503}
        assert pages.log_in("ada", LOCAL_PASSWORD)[0].get("/audit").status_code == 200
        assert pages.later(at_work) == 200
    assert [pages.log_in("anna", "wrong")[1].status_code for _ in range(6)] == [401] * 5 + [429]


def test_who_loses_a_group_loses_its_rights_while_logged_in(pages, slapd):
    client, _ = pages.log_in("leaver")
    assert pages.later(client) == 200
    slapd.take_out("leaver", "admins", "member")
    assert pages.later(client) == 403
    slapd.take_out("leaver", "readers", "uniqueMember")
    assert pages.later(client) == 302
    assert pages.log_in("leaver")[1].status_code == 403


def test_a_group_that_does_not_exist_lets_nobody_in(server):
    lost = directory(server, admin_groups=group("misspelt"), viewer_groups=[], blind_groups=[])
    assert [lost.log_in(name, PASSWORD).role for name in ("anna", "mem", "nurse")] == [None] * 3


def test_a_server_that_takes_the_in_chain_rule_for_true_is_not_sent_it(slapd):
    with AlwaysInChain(slapd) as version_3:
        roles = [directory(version_3).log_in(name, PASSWORD).role for name in ("anna", "søren", "nurse")]
    assert (roles, version_3.asked) == ([Role.ADMIN, Role.VIEWER, None], 0)


def test_active_directory_is_sent_the_rule_and_must_deny_what_does_not_exist(tmp_path):
    with Slapd(tmp_path, says_active_directory=True) as windows:
        with AlwaysInChain(windows, b"none") as honest:
            assert directory(honest).log_in("anna", PASSWORD).role == Role.ADMIN
            assert honest.asked
        for attribute in (b"memberOf", b"member"):
            with AlwaysInChain(windows, attribute) as faulty, pytest.raises(UnreliableDirectoryError):
                directory(faulty).log_in("nurse", PASSWORD)


def test_a_directory_that_turns_unreliable_ends_open_sessions(tmp_path):
    with (
        Slapd(tmp_path, says_active_directory=True) as windows,
        AlwaysInChain(windows, b"none") as proxy,
        pages_for(proxy, tmp_path) as pages,
    ):
        client, _ = pages.log_in("søren")
        proxy.attribute = b"memberOf"
        assert pages.later(client) == 302
        assert pages.log_in("nurse")[1].status_code == 503


PAST, FUTURE = "20200101000000Z", "21000101000000Z"


@pytest.mark.parametrize(
    ("kind", "attributes", "is_locked"),
    [
        ("ds389", {"nsAccountLock": "true"}, True),
        ("ds389", {"nsAccountLock": "TRUE"}, True),
        ("ds389", {"nsAccountLock": "false"}, False),
        ("ds389", {"accountUnlockTime": FUTURE, "passwordRetryCount": "20"}, True),
        ("ds389", {"accountUnlockTime": FUTURE, "passwordRetryCount": "0"}, False),
        ("ds389", {"accountUnlockTime": PAST, "passwordRetryCount": "20"}, False),
        ("ds389", {"krbPrincipalExpiration": PAST}, True),
        ("ds389", {"krbPrincipalExpiration": "soon"}, True),
        ("ds389", {"krbPrincipalExpiration": FUTURE}, False),
        ("slapd", {"pwdAccountLockedTime": "000001010000Z"}, True),
        ("slapd", {"pwdEndTime": PAST}, True),
        ("slapd", {"pwdStartTime": FUTURE}, True),
        ("slapd", {"pwdStartTime": PAST, "pwdEndTime": FUTURE}, False),
        ("slapd", {"shadowExpire": "1"}, True),
        ("slapd", {"shadowExpire": "-1"}, False),
        ("slapd", {"shadowExpire": "99999"}, False),
        ("slapd", {"userAccountControl": "514"}, True),
        ("slapd", {"msDS-User-Account-Control-Computed": "16"}, True),
        ("slapd", {"msDS-UserAccountDisabled": "TRUE"}, True),
        ("slapd", {"accountExpires": "132223104000000000"}, True),  # 2020
        ("slapd", {"accountExpires": "157469184000000000"}, False),  # 2100
        ("slapd", {"accountExpires": "9223372036854775807"}, False),
        ("slapd", {"accountExpires": "0"}, False),
    ],
)
def test_a_locked_or_expired_account_loses_its_login(request, tmp_path, kind, attributes, is_locked):
    server = request.getfixturevalue(kind)
    with pages_for(server, tmp_path) as pages:
        client, _ = pages.log_in("lock")
        assert pages.later(client) == 403  # logged in, as a viewer
        with server.setting("lock", attributes):
            assert pages.later(client) == (302 if is_locked else 403)
            answer = pages.log_in("lock")[1]
    # Some of these the server itself enforces, and it then refuses the password.
    is_refused = answer.status_code == 401 or "is locked or has expired" in answer.text
    assert (is_refused, answer.status_code == 302) == (is_locked, not is_locked)


def test_the_right_password_gets_in_once_a_lock_for_wrong_ones_is_over(slapd):
    with slapd.setting("lock", {"pwdAccountLockedTime": PAST}):
        assert directory(slapd).log_in("lock", PASSWORD).role == Role.VIEWER
