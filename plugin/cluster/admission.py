"""Has each worker examined before it is given work, and again when the requirements change."""

import logging
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future

from models.base.files import DRAFT_PREFIX
from plugin.cluster.worker import SchedulerLostError, Task, Worker, WorkerLostError
from plugin.cluster.worker_check import Requirements, examine, software

_logger = logging.getLogger(__name__)

_SECOND_CHANCE_S = 60


def needs_examining(member: Worker, requirements: Requirements) -> bool:
    met, at = member.examined or (None, 0)
    return met != requirements or (not member.device and time.monotonic() - at > _SECOND_CHANCE_S)


def admit(member: Worker, requirements: Requirements, is_outside: bool, submit: Callable[..., Task]) -> None:
    """In time, the member gets a device or a refusal."""
    probe = requirements.shared / f"{DRAFT_PREFIX}{uuid.uuid4().hex}" if is_outside else None

    def judge(outcome: Future[tuple[bool, str]]) -> None:
        if isinstance(error := outcome.exception(), WorkerLostError | SchedulerLostError):
            return
        is_fit, text = (False, f"it cannot run this version ({error!r})") if error else outcome.result()
        if is_fit and probe:
            try:
                probe.unlink()
            except FileNotFoundError:
                is_fit, text = False, f"its {requirements.shared} is not the same folder as here; share it"
        member.device, member.refusal = (text, None) if is_fit else (None, text)
        if is_fit:
            _logger.info("Worker %s is ready: %s", member.address, text)
        else:
            _logger.error("Worker %s is refused: %s", member.address, text)

    member.device, member.examined = None, (requirements, time.monotonic())
    task = submit(member, examine, software() if is_outside else None, requirements, probe)
    task.outcome.add_done_callback(judge)
