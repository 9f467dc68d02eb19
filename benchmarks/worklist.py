"""This part times the worklist's pages, at 1,200 slides and at 100,000."""

import random
import tempfile
import time
from functools import partial
from pathlib import Path

from sqlalchemy.orm import Session

from benchmarks.measuring import Inputs, say, seconds
from conformance.node_process import NodeProcess
from conformance.visitor import Visitor
from plugin.store.case.status import searchable
from plugin.store.database import open_database
from plugin.store.folder.data_folder import claim_data_folder
from plugin.store.schema import CaseRow, SlideRow, State

_SLIDES_PER_CASE = 12
_QUERIES: dict[str, dict[str, str]] = {
    "first page": {},
    "search": {"q": "patient 77"},
    "filter": {"show": "ungraded", "order": "newest"},
    "page 2": {"page": "2"},
}


def measure(inputs: Inputs) -> None:
    """Print each page's time at 100,000 slides, and its ratio to that at 1,200."""
    few, many = (_pages_s(inputs.work, slides) for slides in (1200, 100_000))
    for name in _QUERIES:
        say(f"Worklist of 100,000 slides, {name}", 1000 * many[name], "ms")
        say("  over that of 1,200", many[name] / few[name], "x")


def _pages_s(work: Path, slides: int) -> dict[str, float]:
    """Return the time of each query on a node that holds so many slides."""
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        with claim_data_folder(data := Path(scratch, "data")) as folder:
            _fill(folder.job_store, -(-slides // _SLIDES_PER_CASE))
        with NodeProcess(data) as node:
            visitor = node.visitor()
            return {name: seconds(partial(_load, visitor, query), 21) for name, query in _QUERIES.items()}


def _load(visitor: Visitor, query: dict[str, str]) -> None:
    """Fetch the worklist with a query, and check that it lists cases."""
    assert "/cases/" in visitor.get("/", **query).text


def _fill(path: Path, cases: int) -> None:
    """Write so many made-up cases into a job store."""
    rng = random.Random(0)
    with Session(engine := open_database(path)) as session, session.begin():
        for number in range(cases):
            slides = [_slide(number, place, rng) for place in range(_SLIDES_PER_CASE)]
            session.add(_case(slides))
    engine.dispose()


def _case(slides: list[SlideRow]) -> CaseRow:
    """Make up a case's row, with only what the worklist reads."""
    first, isup = slides[0], max(slide.isup or 0 for slide in slides)
    names = first.accession_number, first.patient_name, *(slide.container_id for slide in slides)
    return CaseRow(
        study_uid=first.study_uid, slides=slides, accession=first.accession_number, summary_key="none",
        patient_id=first.patient_id, patient_name=first.patient_name, is_under_way=False,
        status="cancer" if isup else "benign", highest_isup=isup, suspicion=isup,
        received_at=first.received_at, search_text=searchable(" ".join(names)),
    )  # fmt: skip


def _slide(case: int, number: int, rng: random.Random) -> SlideRow:
    """Make up an assessed slide's row. One in five has cancer."""
    isup = rng.randint(1, 5) * (rng.random() < 0.2)
    return SlideRow(
        study_uid=f"1.{case}", series_uid=f"1.{case}.{number}", container_id=f"S{case}-{number}",
        accession_number=f"A{case}", patient_id=str(case), patient_name=f"Patient^{case}",
        state=State.DONE, note="", revision=1, attempts=1, received_at=time.time() - 60 * case, due_at=0,
        status="cancer" if isup else "benign", isup=isup, cancer_probability=rng.random(),
    )  # fmt: skip
