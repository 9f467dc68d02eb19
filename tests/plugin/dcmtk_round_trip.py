"""storescu to the node to storescp. It needs a network namespace, as storescp listens on every address."""

import subprocess
import sys
from pathlib import Path

from conformance.node_process import NodeProcess
from tests.support import wait_until


def main(slide, received):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # By full path: pynetdicom installs programs of the same names.
    with subprocess.Popen(["/usr/bin/storescp", "--output-directory", received, "11113"]) as pacs:
        try:
            options = (
                "--pacs",
                "STORESCP@127.0.0.1:11113",
                "--quiet-seconds",
                "1",
                "--case-quiet-seconds",
                "0",
            )
            with NodeProcess(received.with_name("data"), *options) as node:
                peer = "--call", "GLEASON", "127.0.0.1", str(node.dicom_port)
                subprocess.run(["/usr/bin/echoscu", *peer], check=True)
                store = "/usr/bin/storescu", "--required", "--propose-jpeg8"
                subprocess.run([*store, *peer, *slide.iterdir()], check=True)
                wait_until(lambda: len(list(received.iterdir())) == 8, 400)
                wait_until(lambda: 'objects{destination="pacs"} 0.0' in node.get("/metrics")[1])
        finally:
            pacs.terminate()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
