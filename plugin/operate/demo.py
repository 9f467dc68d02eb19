"""`demo`: a node, a test PACS and one slide, all on loopback and gone afterwards."""

import secrets
import signal
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from conformance.identity import made_up_identity
from conformance.node_process import NodeProcess
from conformance.pacs import CASE_SUMMARY, Pacs, send_files
from conformance.phantom import as_pyramid, draw_core
from conformance.report_text import report_lines
from dicom_io.convert.slide_writer import write_slide
from dicom_io.convert.to_dicom import Identity, convert
from dicom_io.read.inputs import gather
from models.base.errors import GleasonError
from plugin.config.roles import Role
from plugin.store.data_folder import claim_data_folder
from plugin.store.store import JobStore

_RESULT_TIMEOUT_S = 3600
_USER = "demo"


def run_demo(slide: Path | None, keep_open: bool, say: Callable[[str], None]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="gleason-demo-") as scratch, Pacs() as pacs:
        files = _slide_files(slide, Path(scratch, "slide"), say)
        say("Starting the node and a test PACS.")
        options = "--pacs", pacs.address, "--quiet-seconds", "1", "--incomplete-seconds", "1"
        password = _add_user(Path(scratch, "data"))
        with NodeProcess(Path(scratch, "data"), *options) as node:
            say(f"Sending the slide by C-STORE. Follow it at {node.url}")
            say(login := f"Log in as {_USER} with the password {password}, which ends with this demo.")
            for response in send_files(files, node.dicom_port):
                if response.get("Status") != 0:
                    raise GleasonError(
                        f"the node refused a file: {response.get('ErrorComment', 'no answer')}"
                    )
            if not pacs.reports(at_least=1, timeout_s=_RESULT_TIMEOUT_S, title=CASE_SUMMARY):
                raise GleasonError(f"no report came back. The node's log:\n{node.log}")
            say("\nThe PACS received:")
            for dataset in pacs.objects():
                say(f"  {dataset.Modality:<4}{dataset.SeriesDescription}")
            say("\nThe report says:")
            for line in report_lines(pacs.reports()[0]):
                say(f"  {line}")
            if not slide:
                say("\nThe slide is a drawing. These numbers say nothing of accuracy on tissue.")
            if keep_open:
                say(f"\nThe page stays open at {node.url}. Ctrl-C stops the demo.")
                say(login)
                try:
                    while node.is_running:
                        time.sleep(1)
                except KeyboardInterrupt:
                    return


def _add_user(data: Path) -> str:
    with claim_data_folder(data) as folder, closing(JobStore(folder.job_store)) as store:
        store.users.put(_USER, Role.ADMIN, password := secrets.token_hex(8))
    return password


def _slide_files(slide: Path | None, folder: Path, say: Callable[[str], None]) -> list[Path]:
    if slide is None:
        say("Drawing a phantom: a core with benign glands and glands of patterns 3, 4 and 5.")
        return write_slide(as_pyramid(draw_core()), made_up_identity("DRAWN-PHANTOM"), folder)
    inputs = gather([slide])
    for path, cause in inputs.damaged.items():
        raise GleasonError(f"{path}: {cause}")
    if len(inputs.slides) == 1:
        return [instance.path for instances in inputs.slides.values() for instance in instances]
    if slide.is_dir():
        raise GleasonError(f"{slide} holds {len(inputs.slides)} DICOM slides, and the demo takes one")
    say(f"{slide.name} is no DICOM slide. Converting it, under a made-up patient.")
    convert(slide, Identity("TEST", "Test^Slide", "TEST"), folder)
    return sorted(folder.iterdir())
