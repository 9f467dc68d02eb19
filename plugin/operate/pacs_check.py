"""Runs `check-pacs`, which sends one object of each kind and says what to do about each refusal."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from conformance.identity import made_up_identity
from conformance.phantom import as_pyramid, draw_core
from dicom_io.convert.slide_writer import write_slide
from dicom_io.read.instance import Instance
from dicom_io.write.kinds import RESULT_KINDS, Kind
from dicom_io.write.sop_classes import SOP_CLASSES
from models.base.errors import GleasonError
from models.bundle import STARTER_BUNDLE, Bundle
from plugin.peers.hl7.mllp import MllpPeer
from plugin.peers.peer import Peer, PeerError
from plugin.pipeline.assessing import assess_and_write
from plugin.pipeline.assessment import Assessment
from plugin.pipeline.case_summary import write_case_summary


def check_pacs(peer: Peer, name: str, say: Callable[[str], None]) -> bool:
    """Send a drawn slide's results to a peer, and tell whether it accepted every kind that it can be sent."""
    is_lis = isinstance(peer, MllpPeer)
    kinds = [Kind.CASE_SUMMARY] if is_lis else list(RESULT_KINDS)
    with tempfile.TemporaryDirectory(prefix="gleason-check-") as scratch:
        folder = Path(scratch, "results")
        slide = write_slide(as_pyramid(draw_core([4, 5])), made_up_identity("DRAWN-PHANTOM"), Path(scratch))
        result = assess_and_write(
            Assessment(list(map(Instance.read, slide)), Bundle.open(STARTER_BUNDLE), folder)
        )
        write_case_summary([(result, folder)], folder / Kind.CASE_SUMMARY.file_name, {})
        try:
            problems = {
                Kind.of_file(path.name): problem
                for path, problem in peer.store([folder / kind.file_name for kind in kinds])
            }
        except PeerError as error:
            raise GleasonError(f"{name} {error}") from error
    for kind, problem in problems.items():
        form = "HL7 ORU^R01" if is_lis else SOP_CLASSES[kind].name
        line = f"REFUSED: it {' '.join(problem.splitlines())}" if problem else f"accepted ({form})"
        say(f"{kind:<13}{line}")
    accepted = [kind for kind, problem in problems.items() if not problem]
    # The PDF stands in for nothing that was refused, so the advice does not switch it on.
    advised = ", ".join(f'"{kind}"' for kind in accepted if kind != Kind.CASE_REPORT)
    if advised and len(accepted) < len(problems):
        say(f"\nUntil that is mended, give this destination: objects = [{advised}]")
    if accepted and is_lis:
        say("\nAcknowledged is not filed: look for the report of patient TEST in the LIS, then delete it.")
    elif accepted:
        say("\nStored is not shown: open the study of patient TEST in the viewer, then delete it.")
    return len(accepted) == len(problems)
