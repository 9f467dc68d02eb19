"""Has each worker examined before it is given work, and again when the demands change."""

import logging
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future

from models.base.files import DRAFT_PREFIX
from plugin.cluster.member import Member, SchedulerLostError, Task, WorkerLostError
from plugin.cluster.worker_check import Demands, examine, software

_logger = logging.getLogger(__name__)

_SECOND_CHANCE_S = 60


def needs_examining(member: Member, demands: Demands) -> bool:
    met, at = member.examined or (None, 0)
    return met != demands or (not member.device and time.monotonic() - at > _SECOND_CHANCE_S)


def admit(member: Member, demands: Demands, is_outside: bool, submit: Callable[..., Task]) -> None:
    """In time, the member gets a device or a refusal."""
    probe = demands.shared / f"{DRAFT_PREFIX}{uuid.uuid4().hex}" if is_outside else None

    def judge(outcome: Future[tuple[bool, str]]) -> None:
        if isinstance(error := outcome.exception(), WorkerLostError | SchedulerLostError):
            return
        is_fit, text = (False, f"it cannot run this version ({error!r})") if error else outcome.result()
        if is_fit and probe:
            try:
                probe.unlink()
            except FileNotFoundError:
                is_fit, text = False, f"its {demands.shared} is not the same folder as here; share it"
        member.device, member.refusal = (text, None) if is_fit else (None, text)
        if is_fit:
            _logger.info("Worker %s is ready: %s", member.address, text)
        else:
            _logger.error("Worker %s is refused: %s", member.address, text)

    member.device, member.examined = None, (demands, time.monotonic())
    task = submit(member, examine, software() if is_outside else None, demands, probe)
    task.outcome.add_done_callback(judge)
