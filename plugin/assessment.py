"""From a slide's files to a folder of results. `analyze` and the node's workers both come here."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from pydicom import Dataset, dcmread

from dicom_io.instance import Instance
from dicom_io.provenance import Provenance
from dicom_io.pyramid import LevelFiles, choose_pyramid
from dicom_io.reader import open_pyramid
from dicom_io.report import build_report
from dicom_io.segmentation import build_segmentation, why_no_heat_maps
from models.bundle import Bundle
from models.errors import BundleError, NotAssessableError
from models.files import new_folder
from models.findings import Findings, Status, not_assessed
from models.heat_maps import HEAT_MAP_NAMES, HeatMaps
from plugin.process import quiet_tensorflow_start
from plugin.result import REPORT_FILE, RESULT_FILE, SlideResult

if TYPE_CHECKING:
    from models.analysis import Model

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assessment:
    instances: Sequence[Instance]
    bundle: Bundle
    folder: Path
    earlier_report: Path | None = None

    def run(self, progress: Callable[[float], None] = lambda done: None) -> SlideResult:
        try:
            pyramid = choose_pyramid(self.instances)
            model = _load_model(self.bundle.folder, self.bundle.manifest.identity.id)
            from models.analysis import analyse

            with open_pyramid(pyramid) as slide:
                findings, heat_maps = analyse(slide, model, progress)
        except NotAssessableError as error:
            return self.decline(str(error))
        provenance = Provenance(pyramid.graded.first, self.bundle.manifest.identity)
        findings = findings.with_warnings(pyramid.warnings)
        objects = {}
        if cause := why_no_heat_maps(provenance.source):
            findings = findings.with_warnings([cause])
        elif findings.status != Status.NOT_ASSESSED:
            objects = _segmentations(heat_maps, pyramid.graded, provenance)
        objects[REPORT_FILE] = build_report(findings, provenance, pyramid.graded.parts, self._predecessor())
        return self._write(findings, provenance.source, objects)

    def decline(self, reason: str) -> SlideResult:
        findings = not_assessed(reason)
        if not self.instances:
            return self._write(findings, None, {})
        source = min(self.instances, key=lambda instance: instance.flavour != "VOLUME")
        try:
            provenance = Provenance(source, self.bundle.manifest.identity)
            report = build_report(findings, provenance, [source], self._predecessor())
            return self._write(findings, source, {REPORT_FILE: report})
        except OSError:
            raise
        except Exception as error:  # a damaged header can fail in any way, and the refusal must still show
            _logger.exception("No report could be written")
            warning = f"No report could be written from this header: {error}"
            return self._write(findings.with_warnings([warning]), source, {})

    def _predecessor(self) -> Dataset | None:
        return dcmread(self.earlier_report) if self.earlier_report else None

    def _write(self, findings: Findings, source: Instance | None, objects: dict[str, Dataset]) -> SlideResult:
        result = SlideResult(
            **dict(findings),
            container_id=source.text("ContainerIdentifier") or None if source else None,
            **(source.key._asdict() if source else {}),
            files=tuple(objects),
            model=self.bundle.manifest.identity,
        )
        with new_folder(self.folder) as draft:
            for name, dataset in objects.items():
                dataset.save_as(draft / name, enforce_file_format=True)
            (draft / RESULT_FILE).write_text(result.model_dump_json(indent=2) + "\n", "utf-8")
        return result


def _segmentations(heat_maps: HeatMaps, level: LevelFiles, provenance: Provenance) -> dict[str, Dataset]:
    return {f"{name}.dcm": build_segmentation(name, heat_maps, level, provenance) for name in HEAT_MAP_NAMES}


@lru_cache(maxsize=1)
def _load_model(folder: Path, model_id: str) -> "Model":
    """Imports only here, so that a process that just declines slides loads no TensorFlow."""
    bundle = Bundle.open(folder)
    if bundle.manifest.identity.id != model_id:
        raise BundleError(f"the model in {folder} was changed after the start; start again")
    with quiet_tensorflow_start():
        from models.analysis import Model

        return Model.load(bundle)
