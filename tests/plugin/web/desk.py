"""The pages on a real job store and a real port, with made-up findings."""

from contextlib import contextmanager
from dataclasses import dataclass, replace
from types import SimpleNamespace

from flask import Flask

from conformance.node_process import free_ports
from conformance.visitor import Visitor
from models.grading.findings import Focus, slide_findings
from plugin.config.accounts import Role
from plugin.pipeline.active_model import ActiveModel
from plugin.web.app import create_app
from plugin.web.server import serve_web
from tests.models.case.cases import core
from tests.plugin.lab import TOKEN, Lab, started_lab
from tests.plugin.web.pages import parts_without_workers, plain


def found(*cores):
    """Each flagged core has a focus."""
    flagged = [(number, one) for number, one in enumerate(cores, 1) if one.status.is_flagged]
    foci = [
        Focus(status=one.status, rank=rank, core=number, x_mm=rank, y_mm=1, probability=0.6, area_mm2=0.1)
        for rank, (number, one) in enumerate(flagged, 1)
    ]
    return slide_findings(cores, 1).model_copy(update={"foci": tuple(foci)})


def suspicious(probability=0.3):
    doubt = {"isup": None, "possible_isup": (0, 1, 2), "cancer_probability": probability}
    return core().model_copy(update=doubt)


@dataclass
class Desk:
    lab: Lab
    app: Flask
    url: str

    def slide(self, barcode, findings, **attributes):
        """A barcode such as S-2-A1 names its case, which has a patient of its own."""
        number = barcode.split("-")[1]
        case = {
            "StudyInstanceUID": f"1.{number}",
            "AccessionNumber": f"S-{number}",
            "PatientID": f"P{number}",
        }
        row = self.lab.slide(barcode, findings, **case | attributes)
        for focus in findings.foci if findings else ():
            (self.lab.folder.root / row.current.folder / f"focus-{focus.rank}.jpg").write_bytes(b"picture")
        return row

    def add_user(self, name, is_blind=False, role=Role.ADMIN):
        self.lab.store.users.put(name, role, TOKEN, is_blind)

    def reader(self, name="ada", is_blind=False, role=Role.ADMIN):
        self.add_user(name, is_blind, role)
        (visitor := Visitor(self.url)).log_in(name, TOKEN).raise_for_status()
        return visitor


@contextmanager
def started_desk(data, **settings):
    with started_lab(data, web_port=free_ports(1)[0], **settings) as lab:
        parts = parts_without_workers(lab.settings, lab.folder, lab.store)
        parts.health.drift, parts.health.contacts = lambda: None, {}
        pool = SimpleNamespace(workers={}, stalled=list)
        model = ActiveModel(lab.settings, lab.folder, lab.store.site)
        app = create_app(replace(parts, dispatcher=SimpleNamespace(progress=dict, model=model, pool=pool)))
        with serve_web(app, lab.settings) as url:
            yield Desk(lab, app, url)


def words(response):
    response.raise_for_status()
    return plain(" ".join(response.text.split()))
