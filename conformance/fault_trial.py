"""A trial runs a node among its peers, gives it traffic, and counts what came of that."""

import json
import random
import re
import ssl
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np
from pydicom import Dataset

from conformance import fault_launcher
from conformance.archive import Archive
from conformance.fault_certificates import Authority
from conformance.identity import made_up_accession, made_up_identity
from conformance.lis import Lis, control_id
from conformance.node_process import NodeProcess, free_ports
from conformance.pacs import CASE_SUMMARY, REPORT, Pacs, send_files
from conformance.phantom import as_pyramid, draw_tissue
from conformance.report_text import report_groups
from dicom_io.convert.slide_writer import write_slide
from models.base.reasons import ReasonCode

STALL_S = 10
_SETTLE_TIMEOUT_S = 900
_NOTICE_TIMEOUT_S = 120
_MOST_QUEUED = 2
_SETTINGS = """
quiet_seconds = 0.5
incomplete_seconds = 1
case_quiet_seconds = 1
stall_seconds = {stall_s}
min_free_gb = 0.01
keep_days = 0.0001
pacs = "{pacs}"
destinations.web = {{ address = "{web}", objects = ["report", "case_summary"] }}
destinations.lis = {{ address = "{lis}", tls = true }}
tls = {{ certificate = "node.pem", authority = "authority.pem" }}
watch = {{ source = "{watched}", poll_seconds = 2, recent_days = 0, look_back_days = 0 }}
"""
_BUSY = "gleason_undelivered", "gleason_slides{", "gleason_watch_waiting"


class Trial(ExitStack):
    """A node with a PACS, a DICOMweb destination, a watched archive and an LIS, all on loopback."""

    def __init__(self, folder: Path, seed: int) -> None:
        super().__init__()
        self.folder, self.rng = folder, random.Random(seed)
        # Less cancer than this is declined as a scrap.
        self.pixels = draw_tissue(4, 400, 400, np.random.default_rng(seed))
        self.acknowledged: dict[str, list[Path]] = {}  # by the study's UID
        self.archived: set[str] = set()
        self.refused = self.unnoticed_stops = self.wrong_health = 0

    def __enter__(self) -> Self:
        self.pacs = self.enter_context(Pacs(free_ports(1)[0]))
        self.web_pacs, self.watched = self.enter_context(Archive()), self.enter_context(Archive())
        self.authority = Authority(self.folder / "authority.pem")
        self.authority.issue(self.folder / "node.pem")
        self.lis_tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.authority.path)
        self.lis_tls.verify_mode = ssl.CERT_REQUIRED
        self.lis_tls.load_cert_chain(self.authority.issue(self.folder / "lis.pem"))
        self.lis = self.enter_context(Lis(tls=self.lis_tls))
        peers = {"pacs": self.pacs.address, "web": self.web_pacs.url, "watched": self.watched.address}
        (self.folder / "node.toml").write_text(
            _SETTINGS.format(stall_s=STALL_S, lis=self.lis.address, **peers)
        )
        self.start_node()
        self.callback(lambda: self.node.__exit__())
        return self

    def start_node(self, settings: str = "node.toml") -> None:
        """Start a node on the trial's data folder, and wait until it answers."""
        options, log = ("--config", self.folder / settings), self.folder / "node.log"
        self.node = NodeProcess(self.folder / "disk/data", *options, log=log, module=fault_launcher.__name__)
        self.node.__enter__()

    def expect_health(self, cause: str | None = None, words: str = "") -> None:
        """Wait until /healthz has these words and /metrics this cause, or else until all is well."""

        def is_shown() -> bool:
            answer, metrics = json.loads(self.node.get("/healthz")[1]), self.node.get("/metrics")[1]
            if not cause:
                return answer["status"] == "ok" and "gleason_healthy 1.0" in metrics
            is_counted = re.search(f'gleason_problems{{cause="{cause}"}} [1-9]', metrics)
            return words in answer.get("cause", "") and "gleason_healthy 0.0" in metrics and bool(is_counted)

        deadline = time.monotonic() + _NOTICE_TIMEOUT_S
        while not is_shown():
            if time.monotonic() > deadline:
                sys.stderr.write(f"Expected {cause or 'ok'}, and got {self.node.get('/healthz')}\n")
                self.wrong_health += 1
                return
            time.sleep(0.2)

    def pause(self, longest_s: float) -> None:
        """Sleep for a random time of at most so many seconds."""
        time.sleep(self.rng.uniform(0, longest_s))

    def new_slide(self) -> tuple[str, list[Path]]:
        """Write a slide of a new study, and return the study's UID with the files."""
        identity = made_up_identity("FAULTS")
        identity.StudyDate, study = time.strftime("%Y%m%d"), str(identity.StudyInstanceUID)
        return study, write_slide(as_pyramid(self.pixels, downsamples=[1]), identity, self.folder / study)

    def send(self, study: str, files: list[Path]) -> None:
        """Send a slide to the node, and note whether it was acknowledged."""
        if all(response.get("Status") == 0 for response in send_files(files, self.node.dicom_port)):
            self.acknowledged[study] = files
        else:
            self.refused += 1

    def archive_a_slide(self) -> None:
        """Put a new slide into the archive that the node watches."""
        study, files = self.new_slide()
        self.watched.add(files)
        self.archived.add(study)

    def traffic(self) -> None:
        """Send a new slide or an old one again, or put one into the watched archive.

        None is added while the node is behind, or most would be analysed and delivered after the last fault.
        """
        draw = self.rng.random()
        if self.acknowledged and draw < 0.3:
            self.send(*self.rng.choice(list(self.acknowledged.items())))
        elif self._queued() >= _MOST_QUEUED:
            return
        elif draw > 0.8:
            self.archive_a_slide()
        else:
            self.send(*self.new_slide())

    def verdict(self) -> dict[str, int]:
        """Wait until the node has finished, or no more objects come, and return the trial's counts."""
        deadline, count = 0.0, -1
        while self._lost() or self._is_busy():
            if count < (
                count := len(self.pacs.objects()) + len(self.web_pacs.instances) + len(self.lis.messages())
            ):
                deadline = time.monotonic() + _SETTLE_TIMEOUT_S
            if time.monotonic() > deadline:
                break
            time.sleep(1)
        self.expect_health()
        uids = defaultdict(set)
        for dataset in (*self.pacs.objects(), *self.web_pacs.instances):
            if "PredecessorDocumentsSequence" not in dataset:  # a new version is no copy
                uids[dataset.StudyInstanceUID, dataset.SeriesDescription].add(dataset.SOPInstanceUID)
        latest = {report.StudyInstanceUID: report for report in self.pacs.reports()}
        return {
            "acknowledged": len(self.acknowledged),
            "archived": len(self.archived),
            "refused": self.refused,
            "not_assessed": sum(map(_is_declined, latest.values())),
            "lost": len(self._lost()),
            "under_a_second_uid": sum(len(copies) > 1 for copies in uids.values()) + self._told_twice(),
            "unnoticed_stops": self.unnoticed_stops,
            "wrong_health": self.wrong_health,
            "blamed_on_the_slide": sum(map(_blames_the_slide, self.pacs.reports())),
            "objects": len({dataset.SOPInstanceUID for dataset in self.pacs.objects()}),
        }

    def _queued(self) -> float:
        """Return how many slides wait for a worker."""
        return sum(
            map(float, re.findall(r'gleason_slides{state="queued"} (\S+)', self.node.get("/metrics")[1]))
        )

    def _is_busy(self) -> bool:
        """Tell whether the node has anything left to fetch, analyse or deliver."""
        lines = (line for line in self.node.get("/metrics")[1].splitlines() if not line.endswith(" 0.0"))
        return any(line.startswith(_BUSY) and "done" not in line for line in lines)

    def _lost(self) -> set[str]:
        """Return the studies that lack a report or a summary at a destination."""
        promised = self.acknowledged.keys() | self.archived
        reported = [
            {dataset.StudyInstanceUID for dataset in stored if dataset.SeriesDescription.startswith(title)}
            for stored in (self.pacs.objects(), list(self.web_pacs.instances))
            for title in (REPORT, CASE_SUMMARY)
        ]
        reported.append({study for study in promised if self._told(study)})
        return promised - set.intersection(*reported)

    def _told(self, study: str) -> set[str]:
        """Return the control IDs of the LIS's messages on a study. One that is sent again keeps its ID."""
        accession = made_up_accession(study)
        return {control_id(message) for message in self.lis.messages() if accession in message}

    def _told_twice(self) -> int:
        """Count the studies that have more messages at the LIS than summaries at the PACS."""
        summaries = defaultdict(set)
        for summary in self.pacs.reports(title=CASE_SUMMARY):
            summaries[summary.StudyInstanceUID].add(summary.SOPInstanceUID)
        return sum(len(self._told(study)) > len(versions) for study, versions in summaries.items())


def _blames_the_slide(report: Dataset) -> bool:
    """Tell whether a report finds fault with a slide. The trial's are sound, so only an analysis may fail."""
    reason = str(dict(report_groups(report)["Slide"]).get("Reason not assessed"))
    return _is_declined(report) and not reason.startswith(ReasonCode.ANALYSIS_FAILED.heading)


def _is_declined(report: Dataset) -> bool:
    """Tell whether a slide's report says that it was not assessed."""
    return dict(report_groups(report)["Slide"])["Finding"] == "Not assessed"
