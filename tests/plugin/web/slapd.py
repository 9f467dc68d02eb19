"""OpenLDAP and 389 Directory Server on loopback, with a hospital's users and groups."""

import base64
import getpass
import hashlib
import re
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import ldap3
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12

from conformance.node_process import free_ports
from tests.support import require, wait_until

BASE = "dc=example,dc=org"
STAFF, SERVICE = f"ou=staff,{BASE}", f"cn=gleason,{BASE}"
PASSWORD = "pässword ﬁve"  # the ligature must reach the server as it is
ROOT = f"cn=root,{BASE}", "root password"
_SCHEMAS, _DIRSRV = Path("/etc/ldap/schema"), Path("/usr/share/dirsrv")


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
    *map(_staff, ("anna", "leaver", "nurse", "søren", "blinda", "twin", "lock")),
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
        uniqueMember="|".join(
            map(person, ("søren", "ada", "twin", "other twin", "win", "off", "leaver", "lock"))
        ),
    ),
    _entry(group("blind"), objectClass="posixGroup", cn="blind", gidNumber="7", memberUid="blinda"),
)
# Attributes of Active Directory and FreeIPA, by their syntax.
_FOREIGN_ATTRIBUTES = {
    "sAMAccountName": 15,
    "userAccountControl": 27,
    "msDS-User-Account-Control-Computed": 27,
    "msDS-UserAccountDisabled": 7,
    "accountExpires": 27,
    "krbPrincipalExpiration": 15,
    "supportedCapabilities": 38,
}
_ATTRIBUTE_TYPES = [
    f"( 1.3.6.1.4.1.32473.{number} NAME '{name}' {'EQUALITY caseIgnoreMatch ' * (syntax == 15)}"
    f"SYNTAX 1.3.6.1.4.1.1466.115.121.1.{syntax} )"
    for number, (name, syntax) in enumerate(_FOREIGN_ATTRIBUTES.items())
]
# bind_anon_dn says yes to an empty password, as Active Directory does.
_CONFIGURATION = """
modulepath /usr/lib/ldap
moduleload back_mdb
moduleload memberof
moduleload ppolicy
allow bind_anon_dn
rootDSE {folder}/root.ldif
{tls}
database mdb
suffix "{base}"
rootdn "{root[0]}"
rootpw "{root[1]}"
directory {folder}
access to attrs=userPassword by anonymous auth
access to * by dn.exact="{service}" read by * none
overlay ppolicy
ppolicy_default "cn=policy,{base}"
"""
_POLICY = _entry(
    group("policy"),
    objectClass="device|pwdPolicy",
    cn="policy",
    pwdAttribute="userPassword",
    pwdLockout="TRUE",
    pwdLockoutDuration="600",
)
_CONFIGURATION_389 = """
nsslapd-listenhost: 127.0.0.1
nsslapd-securelistenhost: 127.0.0.1
nsslapd-security: on
nsslapd-secureport: {port}
nsslapd-threadnumber: 4
passwordStorageScheme: SSHA512
passwordLockout: on
passwordMaxFailure: 20
"""


class _Server:
    """A directory server in a process of its own, started by `_command`."""

    def __init__(self, folder):
        self._ports = free_ports(2)
        self.starttls, self.ldaps = (
            f"{scheme}://127.0.0.1:{port}"
            for scheme, port in zip(("ldap", "ldaps"), self._ports, strict=True)
        )
        self.authority, self._issuer = folder / "authority.pem", trustme.CA()
        self._issuer.cert_pem.write_to_path(self.authority)

    def __enter__(self):
        self._process = subprocess.Popen(self._command)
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
        self._modify(group(group_name), {attribute: [(ldap3.MODIFY_DELETE, [person(name)])]})

    @contextmanager
    def setting(self, name, attributes):
        """Meanwhile that person has these attributes."""
        self._modify(
            person(name), {key: [(ldap3.MODIFY_REPLACE, [value])] for key, value in attributes.items()}
        )
        try:
            yield
        finally:
            self._modify(person(name), {key: [(ldap3.MODIFY_REPLACE, [])] for key in attributes})

    def _modify(self, dn, changes):
        server = ldap3.Server(self.starttls, get_info=ldap3.NONE)
        with ldap3.Connection(server, *ROOT, auto_bind=True) as root:
            relax_rules = "1.3.6.1.4.1.4203.666.5.12", False, None
            assert root.modify(dn, changes, controls=[relax_rules]), root.result


class Slapd(_Server):
    def __init__(self, folder, certified_name="127.0.0.1", says_active_directory=False):
        """Set up the server in a folder. Without a certified name, it has no TLS."""
        program = shutil.which("slapd") or shutil.which("slapd", path="/usr/sbin")
        require(program and _SCHEMAS.exists(), "Debian's slapd")
        super().__init__(folder)
        configuration, tls = folder / "slapd.conf", ""
        urls = f"{self.starttls} {self.ldaps}" if certified_name else self.starttls
        self._command = [program, "-d", "0", "-f", configuration, "-h", urls]
        if certified_name:
            self._issuer.issue_cert(certified_name).private_key_and_cert_chain_pem.write_to_path(
                pem := folder / "slapd.pem"
            )
            tls = f"TLSCertificateFile {pem}\nTLSCertificateKeyFile {pem}"
        capability = "1.2.840.113556.1.4.800" if says_active_directory else "1.3.6.1.4.1.32473.99"
        (folder / "root.ldif").write_text(_entry("", supportedCapabilities=capability))
        lines = [f"include {_SCHEMAS}/{name}.schema" for name in ("core", "cosine", "nis", "inetorgperson")]
        lines += [f"attributetype {definition}" for definition in _ATTRIBUTE_TYPES]
        lines.append(_CONFIGURATION.format(tls=tls, base=BASE, folder=folder, service=SERVICE, root=ROOT))
        configuration.write_text("\n".join(lines))
        entries = "".join([*_ENTRIES, _POLICY]).encode()
        subprocess.run([program, "-Tadd", "-f", configuration], input=entries, check=True)


class DirectoryServer389(_Server):
    """The server under FreeIPA, set up from its own templates within one folder."""

    def __init__(self, folder):
        program = shutil.which("ns-slapd") or shutil.which("ns-slapd", path="/usr/sbin")
        require(program and _DIRSRV.exists(), "Debian's 389-ds-base")
        super().__init__(folder)
        self._command = [program, "-D", folder, "-d", "0"]
        hashed = "{SHA}" + base64.b64encode(hashlib.sha1(ROOT[1].encode()).digest()).decode()
        values = {"ds_port": self._ports[0], "ds_suffix": BASE, "ds_bename": "hospital", "db_lib": "bdb"}
        values |= {"ds_user": getpass.getuser(), "fqdn": "localhost", "rootdn": ROOT[0], "ds_passwd": hashed}
        values |= {"ldapi": folder / "socket", "ldapi_enabled": "off", "ldapi_autobind": "off"}
        values |= {f"{name}_dir": folder / name for name in ("schema", "db", "db_home", "lock")}
        for name in ("schema", "db", "db_home", "lock"):
            (folder / name).mkdir()
        first, rest = (_DIRSRV / "data/template-dse.ldif").read_text().split("\n\n", 1)
        backend = (_DIRSRV / "data/template-suffix-db.ldif").read_text()
        first += _CONFIGURATION_389.format(port=self._ports[1])
        template = f"{first}\n{rest.strip()}\n\n{backend[backend.index('dn:') :]}"
        (folder / "dse.ldif").write_text(
            re.sub(r"%(\w+)%", lambda name: str(values.get(name[1], folder)), template)
        )
        (folder / "slapd-collations.conf").touch()
        (folder / "certmap.conf").write_text("certmap default default\n")
        (folder / "schema/99user.ldif").write_text(
            _entry("cn=schema", attributeTypes="|".join(_ATTRIBUTE_TYPES))
        )
        self._install_certificate(folder)
        may_read = (
            f'(targetattr="*")(version 3.0; acl "node"; allow(read,search) userdn="ldap:///{SERVICE}";)'
        )
        entries = _entry(BASE, objectClass="domain", dc="example", aci=may_read), *_ENTRIES[1:]
        (folder / "entries.ldif").write_text("".join(entries))
        load = [program, "ldif2db", "-D", folder, "-n", "hospital", "-i", folder / "entries.ldif"]
        subprocess.run(load, check=True)

    def _install_certificate(self, folder):
        issued = self._issuer.issue_cert("127.0.0.1", common_name="127.0.0.1")
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
        certificate = x509.load_pem_x509_certificate(issued.cert_chain_pems[0].bytes())
        locked = serialization.BestAvailableEncryption(b"key")
        (file := folder / "server.p12").write_bytes(
            pkcs12.serialize_key_and_certificates(b"Server-Cert", key, certificate, None, locked)
        )
        for command in (
            ["certutil", "-N", "--empty-password"],
            ["certutil", "-A", "-n", "authority", "-t", "CT,,", "-i", self.authority],
            ["pk12util", "-i", file, "-W", "key"],
        ):
            subprocess.run([*command, "-d", folder], check=True)


class AlwaysInChain(socketserver.ThreadingTCPServer):
    """Stands before a Slapd, and makes the in-chain rule always true, as 389 Directory Server 3 does.

    `asked` counts the rule's uses. With `attribute`, only those on that attribute come true.
    """

    daemon_threads = True

    def __init__(self, slapd, attribute=b"member(?:Of)?"):
        super().__init__(("127.0.0.1", 0), None)
        self.ldaps, self.authority = f"ldaps://127.0.0.1:{self.server_address[1]}", slapd.authority
        self.asked, self._behind = 0, ("127.0.0.1", slapd._ports[0])
        self.attribute = attribute
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        slapd._issuer.issue_cert("127.0.0.1").configure_cert(self._tls)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, request, _address):
        with (
            suppress(OSError),
            self._tls.wrap_socket(request, server_side=True) as client,
            socket.create_connection(self._behind) as server,
        ):
            while True:
                for source in select.select([client, server], [], [])[0]:
                    if not (message := source.recv(2**16)):
                        return
                    if source is client:
                        server.sendall(self._made_true(message))
                    else:
                        client.sendall(message)

    def _made_true(self, message):
        """Each use of the rule becomes (!(cn=xxx)) of the same length, so the rest of the message stands."""
        self.asked += message.count(b"1.2.840.113556.1.4.1941")
        rule = rb"\xa9(.)\x81\x171\.2\.840\.113556\.1\.4\.1941\x82.%s\x83" % self.attribute
        while use := re.search(rule, message, re.DOTALL):
            size = use[1][0]
            true = bytes([0xA2, size, 0xA3, size - 2, 4, 2, *b"cn", 4, size - 8]) + b"x" * (size - 8)
            message = message[: use.start()] + true + message[use.start() + len(true) :]
        return message
