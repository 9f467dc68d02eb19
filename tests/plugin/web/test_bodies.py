"""How much of a request's body the server takes, over real sockets. The pages run in this process."""

import http.client
import io
import socket
import ssl
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
import requests
import trustme

from conformance.node_process import free_ports
from plugin.web.app import create_app
from plugin.web.bodies import ChunkedBody
from plugin.web.server import serve_web
from tests.plugin.lab import TOKEN, started_lab
from tests.plugin.web.pages import parts_without_workers

MIB = 2**20
ORDER = b'{"slides": [{"container": "S-1-A1"}]}'
KNOWN = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module", params=["http", "https"])
def node(request, tmp_path_factory):
    folder, (port,), issuer = tmp_path_factory.mktemp("node"), free_ports(1), trustme.CA()
    issuer.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "node.pem")
    issuer.cert_pem.write_to_path(authority := folder / "authority.pem")
    tls = {"web_tls": True, "tls": {"certificate": folder / "node.pem"}} if request.param == "https" else {}
    with started_lab(folder / "data", api_token=TOKEN, stow_token=TOKEN, web_port=port, **tls) as lab:
        app = create_app(parts_without_workers(lab.settings, lab.folder, lab.store, "the disk is full"))
        with serve_web(app, lab.settings) as url:

            def connect():
                plain = socket.create_connection(("127.0.0.1", port), 60)
                context = ssl.create_default_context(cafile=authority)
                return context.wrap_socket(plain, server_hostname="127.0.0.1") if tls else plain

            yield SimpleNamespace(url=url, connect=connect, authority=str(authority))


def begun(node, line, headers):
    connection = node.connect()
    lines = [f"{line} HTTP/1.1", "Host: 127.0.0.1", *map(": ".join, headers.items()), "", ""]
    connection.sendall("\r\n".join(lines).encode())
    return connection


def answer(connection):
    with closing(http.client.HTTPResponse(connection)) as response:
        response.begin()
        return response.status, response.read()


REFUSALS = [
    ("PUT /api/v1/orders/S-1", KNOWN, 413),
    ("PUT /api/v1/orders/S-1", {}, 401),
    ("GET /api/v1/cases", KNOWN, 413),
    ("POST /login", {}, 413),
    ("POST /slides/1/grade", {}, 413),
    ("POST /upload", {}, 401),
    ("POST /nowhere", {}, 404),
    ("POST /healthz", {}, 405),
    ("POST /dicom-web/studies", {"Authorization": "Bearer wrong"}, 401),
]


@pytest.mark.parametrize(("line", "headers", "status"), REFUSALS)
@pytest.mark.parametrize("is_chunked", [False, True], ids=["with a length", "in one chunk"])
def test_a_refusal_comes_before_the_body_and_little_more_is_taken(node, line, headers, status, is_chunked):
    framing = {"Transfer-Encoding": "chunked"} if is_chunked else {"Content-Length": str(1024 * MIB)}
    with begun(node, line, headers | framing) as connection:
        if is_chunked:
            connection.sendall(b"%x\r\n" % (1024 * MIB) + b" " * (MIB + 2**14))
        assert answer(connection)[0] == status
        taken_mib = 0
        with suppress(OSError):
            while taken_mib < 100:
                connection.sendall(bytes(MIB))
                taken_mib += 1
    assert taken_mib < 50  # most of it lay in the system's buffers


@pytest.mark.parametrize("is_chunked", [False, True], ids=["with a length", "chunked"])
def test_the_limit_is_exact_and_a_body_is_never_cut_to_fit(node, is_chunked):
    def put(size):
        body = ORDER.ljust(size)
        pieces = (body[start : start + 5000] for start in range(0, size, 5000))
        url, data = f"{node.url}api/v1/orders/S-1", pieces if is_chunked else body
        return requests.put(url, data, headers=KNOWN, verify=node.authority, timeout=60)

    assert put(MIB).status_code == 200
    for size in (MIB + 1, 3 * MIB):
        assert (put(size).status_code, "1,024 KiB" in put(size).json()["error"]) == (413, True)


@pytest.mark.parametrize(
    ("headers", "status"), [(KNOWN, 503), ({}, 401)], ids=["busy", "asked for its password"]
)
def test_a_sender_of_slides_that_reads_only_after_sending_gets_its_answer(node, headers, status):
    with begun(node, "POST /dicom-web/studies", headers | {"Content-Length": str(64 * MIB)}) as connection:
        connection.sendall(bytes(64 * MIB))
        assert answer(connection)[0] == status


@pytest.mark.parametrize("node", ["http"], indirect=True)  # TLS notices that itself
def test_a_body_that_breaks_off_is_not_taken_for_a_whole_one(node):
    with begun(node, "PUT /api/v1/orders/S-1", KNOWN | {"Content-Length": "999"}) as connection:
        connection.sendall(ORDER)
        socket.socket.shutdown(connection, socket.SHUT_WR)
        assert answer(connection)[0] == 400


def test_a_connection_is_kept_after_a_chunked_body_that_was_read(node):
    body = b"%x;name=value\r\n%s\r\n0\r\nTrailer: 1\r\n\r\n" % (len(ORDER), ORDER)
    with begun(node, "PUT /api/v1/orders/S-1", KNOWN | {"Transfer-Encoding": "chunked"}) as connection:
        connection.sendall(body)
        assert answer(connection)[0] == 200
        connection.sendall(b"GET /login HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
        assert answer(connection)[0] == 200


@pytest.mark.parametrize(
    "coded",
    [
        b"5\r\nab",
        b"2\r\nab\r\n",
        b"1\r\nab\r\n0\r\n\r\n",
        b"-1\r\n",
        b"x\r\n",
        b"0" * 9999,
        b"0\r\n" + b"a: b\r\n" * 999,
    ],
    ids=["cut in a chunk", "no last chunk", "long chunk", "negative", "no size", "endless size", "trailers"],
)
def test_faulty_chunks_are_never_taken_for_a_whole_body(coded):
    with pytest.raises(ValueError, match=r"chunk|trailing"):
        ChunkedBody(io.BytesIO(coded)).read()
