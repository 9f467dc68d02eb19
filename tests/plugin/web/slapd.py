"""OpenLDAP on loopback, with a hospital's users and groups."""

import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import ldap3
import trustme

from conformance.node_process import free_ports
from tests.support import require, wait_until

BASE = "dc=example,dc=org"
STAFF, SERVICE = f"ou=staff,{BASE}", f"cn=gleason,{BASE}"
PASSWORD = "pässword ﬁve"  # the ligature must reach the server as it is
_SCHEMAS = Path("/etc/ldap/schema")


def person(name):
    return f"cn={name}\\2C Dr (path),{STAFF}"


def group(name):
    return f"cn={name},{BASE}"


def _entry(dn, **attributes):
    lines = (f"{name}: {value}" for name, values in attributes.items() for value in values.split("|"))
    return "\n".join([f"dn: {dn}", *lines, "", ""])


def _staff(name, **attributes):
    known = {"cn": f"{name}, Dr (path)", "sn": name, "uid": name, "userPassword": PASSWORD}
    return _entry(person(name), objectClass="inetOrgPerson|extensibleObject", **known | attributes)


_ENTRIES = (
    _entry(BASE, objectClass="domain", dc="example"),
    _entry(STAFF, objectClass="organizationalUnit", ou="staff"),
    _entry(SERVICE, objectClass="person", cn="gleason", sn="gleason", userPassword="service"),
    *map(_staff, ("anna", "leaver", "nurse", "søren", "blinda", "twin")),
    _staff("other twin", uid="twin", mail="twin@example.org"),
    _staff("ada", mail="ada@example.org"),
    _staff("mem", memberOf=group("hidden")),
    _staff("win", uid="ignored", sAMAccountName="Win", userAccountControl="512"),
    _staff("off", userAccountControl="514"),
    _entry(
        group("admins"),
        objectClass="groupOfNames",
        cn="admins",
        member=f"{person('anna')}|{person('leaver')}",
    ),
    _entry(
        group("readers"),
        objectClass="groupOfUniqueNames",
        cn="readers",
        uniqueMember="|".join(map(person, ("søren", "ada", "twin", "other twin", "win", "off", "leaver"))),
    ),
    _entry(group("blind"), objectClass="posixGroup", cn="blind", gidNumber="7", memberUid="blinda"),
)
# Two of Active Directory's attributes. bind_anon_dn says yes to an empty password, as it does.
_CONFIGURATION = """
modulepath /usr/lib/ldap
moduleload back_mdb
moduleload memberof
attributetype ( 1.2.840.113556.1.4.221 NAME 'sAMAccountName' EQUALITY caseIgnoreMatch
  SYNTAX 1.3.6.1.4.1.1466.115.121.1.15 )
attributetype ( 1.2.840.113556.1.4.8 NAME 'userAccountControl' SYNTAX 1.3.6.1.4.1.1466.115.121.1.27 )
allow bind_anon_dn
{tls}
database mdb
suffix "{base}"
rootdn "cn=root,{base}"
rootpw root
directory {folder}
access to attrs=userPassword by anonymous auth
access to * by dn.exact="{service}" read by * none
"""


class Slapd:
    def __init__(self, folder, certified_name="127.0.0.1"):
        """Without a certified name, it has no TLS."""
        self._program = shutil.which("slapd") or shutil.which("slapd", path="/usr/sbin")
        require(self._program and _SCHEMAS.exists(), "Debian's slapd")
        self._ports, self._configuration = free_ports(2), folder / "slapd.conf"
        self.starttls, self.ldaps = (
            f"{scheme}://127.0.0.1:{port}"
            for scheme, port in zip(("ldap", "ldaps"), self._ports, strict=True)
        )
        self._urls = f"{self.starttls} {self.ldaps}" if certified_name else self.starttls
        self.authority, authority, tls = folder / "authority.pem", trustme.CA(), ""
        authority.cert_pem.write_to_path(self.authority)
        if certified_name:
            authority.issue_cert(certified_name).private_key_and_cert_chain_pem.write_to_path(
                pem := folder / "slapd.pem"
            )
            tls = f"TLSCertificateFile {pem}\nTLSCertificateKeyFile {pem}"
        schemas = (
            f"include {_SCHEMAS}/{name}.schema\n" for name in ("core", "cosine", "nis", "inetorgperson")
        )
        self._configuration.write_text(
            "".join(schemas) + _CONFIGURATION.format(tls=tls, base=BASE, folder=folder, service=SERVICE)
        )
        subprocess.run(
            [self._program, "-Tadd", "-f", self._configuration], input="".join(_ENTRIES).encode(), check=True
        )

    def __enter__(self):
        self._process = subprocess.Popen(
            [self._program, "-d", "0", "-f", self._configuration, "-h", self._urls]
        )
        wait_until(self._is_listening)
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()

    def _is_listening(self):
        assert self._process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._ports[0])) == 0

    @contextmanager
    def down(self):
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def take_out(self, name, group_name, attribute):
        with ldap3.Connection(ldap3.Server(self.starttls), f"cn=root,{BASE}", "root", auto_bind=True) as root:
            assert root.modify(group(group_name), {attribute: [(ldap3.MODIFY_DELETE, [person(name)])]})
