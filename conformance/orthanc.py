"""Runs Debian's Orthanc as a real PACS. It listens on every address, so it needs a network namespace."""

import json
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import requests

from models.base.errors import GleasonError

PROGRAM, _PLUGINS = Path("/usr/sbin/Orthanc"), Path("/usr/share/orthanc/plugins")
URL, DICOM_PORT = "http://127.0.0.1:8042", 4242
DIMSE, DICOMWEB = f"ORTHANC@127.0.0.1:{DICOM_PORT}", f"{URL}/dicom-web"
_START_TIMEOUT_S = 60


@contextmanager
def running(folder: Path, served: Mapping[str, Path], **options: Any) -> Iterator[None]:
    """Run Orthanc with its data in a folder, and with these options added to its configuration.

    `served` maps paths on its web server to folders.
    """
    if [name for _, name in socket.if_nameindex() if Path("/proc/net/route").read_text().count(f"{name}\t")]:
        raise GleasonError("Orthanc would be open to the network; run this under unshare -n")
    settings = {
        "StorageDirectory": str(folder),
        "IndexDirectory": str(folder),
        "Plugins": [str(_PLUGINS / f"lib{name}.so") for name in ("OrthancDicomWeb", "ServeFolders")],
        "DicomWeb": {"Enable": True, "Root": "/dicom-web/"},
        "ServeFolders": {
            "Folders": {name: str(path) for name, path in served.items()},
            "Extensions": {"wasm": "application/wasm"},
        },
    }
    (path := folder / "orthanc.json").write_text(json.dumps(settings | options))
    with (folder / "orthanc.log").open("w") as log, subprocess.Popen([PROGRAM, path], stderr=log) as process:
        try:
            deadline = time.monotonic() + _START_TIMEOUT_S
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(requests.ConnectionError):
                    call("GET", "system")
                    break
                time.sleep(0.1)
            yield
        finally:
            process.terminate()


def call(method: str, path: str, body: Any = None) -> Any:
    """Send a request to Orthanc's own REST interface, and return the answer as JSON or as bytes."""
    with requests.Session() as session:
        session.trust_env = False
        response = session.request(method, f"{URL}/{path}", json=body, timeout=120)
    if not response.ok:
        raise GleasonError(f"Orthanc answered {response.status_code}: {response.text}")
    return response.json() if "json" in response.headers.get("Content-Type", "") else response.content


def instances(accession: str) -> list[str]:
    """Return Orthanc's IDs of the instances with this accession number."""
    return list(call("POST", "tools/find", {"Level": "Instance", "Query": {"AccessionNumber": accession}}))
