"""The `send` command stores the slides among some files and folders on a peer."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from dicom_io.read.inputs import Inputs, gather
from models.base.errors import GleasonError
from plugin.peers.peer import Peer, PeerError
from plugin.pipeline.incomplete_studies import is_incomplete

_INCOMPLETE = "pull has not fetched all of its case, which a node could then call benign; run pull again"


def send_slides(inputs: Sequence[Path], peer: Peer, name: str, say: Callable[[str], None]) -> bool:
    """Send the DICOM slides among the inputs to a peer, and tell whether every file was stored."""
    with TemporaryDirectory(prefix="gleason-send-") as scratch:  # for what ZIP files hold
        return _send(gather(inputs, scratch=Path(scratch)), inputs, peer, name, say)


def _send(found: Inputs, inputs: Sequence[Path], peer: Peer, name: str, say: Callable[[str], None]) -> bool:
    """Send the slides that were found, `say` what was not stored and why, and tell whether all was."""
    problems = dict.fromkeys(found.scanner_files, "convert it to DICOM first")
    problems |= {path: str(error) for path, error in found.damaged.items()}
    problems |= {path: cause for path, cause in found.refused.items() if path in inputs}
    stored = 0
    for instances in found.slides.values():
        if is_incomplete(instances):
            problems[instances[0].path.parent] = _INCOMPLETE
            continue
        try:
            for path, problem in peer.store([instance.path for instance in instances]):
                if problem:
                    problems[path] = f"{name} {problem}"
                else:
                    stored += 1
        except PeerError as error:
            raise GleasonError(f"{name} {error} ({stored} files were stored)") from error
    for path, problem in problems.items():
        say(f"Not stored: {path}: {problem}")
    say(f"Stored {stored} files of {len(found.slides)} slides.")
    return bool(stored) and not problems
