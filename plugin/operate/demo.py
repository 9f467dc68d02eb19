"""The `demo` command runs a node, a test PACS and a small case, all on loopback and gone afterwards."""

import secrets
import signal
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from conformance.drawn_case import DrawnCase, DrawnSpecimen
from conformance.node_process import NodeProcess
from conformance.pacs import CASE_SUMMARY, Pacs, send_files
from conformance.phantom import BENIGN
from dicom_io.convert.to_dicom import Identity, convert
from dicom_io.read.inputs import gather
from models.base.errors import GleasonError
from plugin.config.accounts import Role
from plugin.store.folder.data_folder import claim_data_folder
from plugin.store.store import JobStore

_Say = Callable[[str], None]
_RESULT_TIMEOUT_S = 3600
_USER, _ACCESSION = "demo", "DEMO-1"
_SIGNED = {"A": "Benign", "B": "Benign", "C": "Adenocarcinoma, Gleason 8 (4+4)", "D": "Benign"}
_SPECIMENS = (
    DrawnSpecimen("A", "Right base", [[BENIGN], [BENIGN]]),
    DrawnSpecimen("B", "Right apex", [[BENIGN]]),
    DrawnSpecimen("C", "Left base", [[BENIGN, 4], [BENIGN]], stains=("HE", "HE", "PIN4")),
    DrawnSpecimen("D", "Left apex", [[4]]),
)


def run_demo(slide: Path | None, keep_open: bool, say: _Say) -> None:
    """Send a slide, or else a drawn case, through a temporary node, and `say` what comes back.

    With `keep_open`, the node's pages stay up until the user interrupts it.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="gleason-demo-") as scratch, Pacs() as pacs:
        settings, data = Path(scratch, "node.toml"), Path(scratch, "data")
        settings.touch()
        files = _own_slide(slide, Path(scratch, "slide"), say) if slide else _drawn_case(settings, say)
        token = secrets.token_hex(16)
        settings.write_text(f'api_token = "{token}"\n{settings.read_text()}')
        say("Starting the node and a test PACS.")
        waits = (
            "--quiet-seconds",
            "1",
            "--incomplete-seconds",
            "1",
            "--case-quiet-seconds",
            "0" if slide else "60",
        )
        login = f"Log in as {_USER} with the password {_add_user(data)}, which ends with this demo."
        with NodeProcess(data, "--config", settings, "--pacs", pacs.address, *waits) as node:
            say(f"Sending by C-STORE. Follow it at {node.url}\n{login}")
            for response in send_files(files, node.dicom_port):
                if response.get("Status") != 0:
                    raise GleasonError(
                        f"the node refused a file: {response.get('ErrorComment', 'no answer')}"
                    )
            _await_final_summary(pacs, node)
            say("\nThe PACS received:")
            for dataset in pacs.objects():
                say(f"  {dataset.Modality:<4}{dataset.SeriesDescription}")
            report = max(data.glob("results/*/case-report.txt"), key=lambda path: path.stat().st_mtime)
            say(f"\nThe report says:\n\n{report.read_text('utf-8')}")
            if not slide:
                _sign_out(node, token, say)
                say("The slides are drawings. These numbers say nothing of accuracy on tissue.")
            if keep_open:
                say(f"\nThe page stays open at {node.url}. Ctrl-C stops the demo.\n{login}")
                with suppress(KeyboardInterrupt):
                    while node.is_running:
                        time.sleep(1)


def _await_final_summary(pacs: Pacs, node: NodeProcess) -> None:
    """Wait until the PACS has a complete case summary, or raise if the node stops or time runs out."""
    deadline = time.monotonic() + _RESULT_TIMEOUT_S
    while not any(summary.CompletionFlag == "COMPLETE" for summary in pacs.reports(title=CASE_SUMMARY)):
        if not node.is_running or time.monotonic() > deadline:
            raise GleasonError(f"no report came back. The node's log:\n{node.log}")
        time.sleep(0.2)


def _sign_out(node: NodeProcess, token: str, say: _Say) -> None:
    """Send the drawn case's diagnosis as an LIS would, with one cancer missed, and say what is caught."""
    say("The LIS sends the signed diagnosis. The pathologist has overlooked the cancer in D:")
    for name, diagnosis in _SIGNED.items():
        say(f"  {name}: {diagnosis}")
    specimens = [{"specimen": name, "diagnosis": diagnosis} for name, diagnosis in _SIGNED.items()]
    node.api(token, f"diagnoses/{_ACCESSION}", {"specimens": specimens})
    say(f"The second read, at {node.url}second-read, lists:")
    for found in node.api(token, "discrepancies")["discrepancies"]:
        finding = f"cancer of grade group {found['isup']}" if found["isup"] else "a suspicious focus"
        say(
            f"  {found['accession']}, specimen {found['specimen']}: {found['kind'].replace('_', ' ')}. "
            f"It was signed {found['signed']}, and the model finds {finding}."
        )
    say("")


def _add_user(data: Path) -> str:
    """Add the demo's admin to a new data folder, and return the password."""
    with claim_data_folder(data) as folder, closing(JobStore(folder.job_store)) as store:
        store.users.put(_USER, Role.ADMIN, password := secrets.token_hex(8))
    return password


def _drawn_case(settings: Path, say: _Say) -> list[Path]:
    """Write the drawn case's slides and settings, and return the slides' files."""
    say("Drawing a case: six cores in four specimens, two sections on each slide, and one immunostain.")
    case = DrawnCase(_ACCESSION, _SPECIMENS, settings.with_name("slides"))
    case.write_settings(settings)
    return [path for barcode in case.slides for path in case.scan(barcode)]


def _own_slide(slide: Path, folder: Path, say: _Say) -> list[Path]:
    """Return the DICOM files of the user's one slide, converting a scanner's file into `folder` first."""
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
