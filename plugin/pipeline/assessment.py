"""From a slide's files to a folder of results. `analyze` and the node's workers both come here."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pydicom import Dataset, dcmread

from dicom_io.read.instance import Instance
from dicom_io.read.pyramid import choose_pyramid
from dicom_io.read.specimen import Origin, origin_of
from dicom_io.write.codes import SiteCodes, replace_codes
from dicom_io.write.kinds import Kind
from dicom_io.write.overview import save_overview
from dicom_io.write.provenance import Provenance
from dicom_io.write.slide_report import build_report
from models.base.errors import NotAssessableError
from models.base.files import new_folder
from models.base.memory import return_freed_memory
from models.base.reasons import Reason, ReasonCode
from models.base.warnings import WarningCode
from models.bundle import Bundle
from models.grading.findings import Findings, Status, not_assessed
from models.networks.runtime import Precision
from models.networks.scores import HEAT_MAP_NAMES
from plugin.store.documents import OVERVIEW_FILE, RESULT_FILE, SlideResult

if TYPE_CHECKING:
    from models.grading.maps import Maps

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SiteChoices:
    serial_sections: bool = False
    has_picture: bool = True
    codes: SiteCodes = field(default_factory=dict)
    precision: Precision = Precision.AUTO


@dataclass(frozen=True)
class Assessment:
    instances: Sequence[Instance]
    bundle: Bundle
    folder: Path
    choices: SiteChoices = field(default_factory=SiteChoices)
    earlier_folders: Sequence[Path] = ()  # of this slide's results, the oldest first

    def run(self, progress: Callable[[float], None] = lambda done: None) -> SlideResult:
        try:
            return self._run(progress)
        finally:
            return_freed_memory()

    def _run(self, progress: Callable[[float], None]) -> SlideResult:
        # Only here, so that the listener, which just declines slides, loads no networks and stays small.
        from dicom_io.read.dicom_levels import open_pyramid
        from dicom_io.read.scanner_file import open_scanner_file
        from dicom_io.write.picture import build_picture
        from dicom_io.write.regions import build_outlines, build_regions
        from dicom_io.write.segmentation import build_segmentation, why_no_heat_maps
        from models.analysis import analyse
        from plugin.cluster.loaded_model import load_model

        try:
            pyramid = choose_pyramid(self.instances)
            model = load_model(self.bundle.folder, self.bundle.manifest.identity.id, self.choices.precision)
            first = pyramid.graded.first
            with open_scanner_file(first.path) if first.is_scanner_file else open_pyramid(pyramid) as slide:
                findings, maps = analyse(slide, model, progress, self.choices.serial_sections)
        except NotAssessableError as error:
            return self.decline(error.reason)
        if pyramid.is_partial and findings.status == Status.BENIGN:
            return self.decline(
                ReasonCode.TOO_LITTLE_JUDGED.because("the graded level covers only a part of the slide")
            )
        provenance = Provenance(first, self.bundle.manifest.identity)
        unplaced = why_no_heat_maps(provenance.source)
        findings = findings.with_warnings([*pyramid.warnings, *filter(None, [unplaced])])
        has_maps = findings.status != Status.NOT_ASSESSED and not unplaced
        objects: dict[str, Dataset] = {
            f"{name}.dcm": build_segmentation(name, maps.heat_maps, pyramid.graded, provenance)
            for name in (HEAT_MAP_NAMES if has_maps else ())
        }
        report = build_report(findings, provenance, pyramid.graded.parts, self._predecessor(Kind.REPORT))
        objects[Kind.REPORT.file_name] = report
        if has_maps and maps.outlines:
            objects[Kind.REGIONS.file_name] = build_regions(
                maps.outlines, provenance, self._predecessor(Kind.REGIONS)
            )
            objects[Kind.OUTLINES.file_name] = build_outlines(maps.outlines, pyramid.graded, provenance)
        if self.choices.has_picture or unplaced:
            objects[Kind.PICTURE.file_name] = build_picture(findings, maps, provenance)
        return self._write(findings, provenance.source, objects, maps, model.device)

    def decline(self, reason: Reason) -> SlideResult:
        from dicom_io.write.picture import build_picture

        findings = not_assessed(reason)
        if not self.instances:
            return self._write(findings, None, {})
        source = min(self.instances, key=lambda instance: instance.flavour != "VOLUME")
        try:
            provenance = Provenance(source, self.bundle.manifest.identity)
            objects = {
                Kind.REPORT.file_name: build_report(
                    findings, provenance, [source], self._predecessor(Kind.REPORT)
                )
            }
            if self.choices.has_picture:
                objects[Kind.PICTURE.file_name] = build_picture(findings, None, provenance)
            return self._write(findings, source, objects)
        except OSError:
            raise
        except Exception as error:  # a damaged header can fail in any way, and the refusal must still show
            _logger.exception("No report could be written")
            warning = WarningCode.NO_REPORT.saying(f"No report could be written from this header: {error}")
            return self._write(findings.with_warnings([warning]), source, {})

    def _predecessor(self, kind: Kind) -> Dataset | None:
        paths = (folder / kind.file_name for folder in reversed(self.earlier_folders))
        return next((dcmread(path) for path in paths if path.exists()), None)

    def _write(
        self,
        findings: Findings,
        source: Instance | None,
        objects: dict[str, Dataset],
        maps: "Maps | None" = None,
        device: str | None = None,
    ) -> SlideResult:
        result = SlideResult(
            **dict(findings),
            container_id=source.text("ContainerIdentifier") or None if source else None,
            **(source.key._asdict() if source else {}),
            origin=origin_of(source.header) if source and objects else Origin(),
            files=tuple(objects),
            model=self.bundle.manifest.identity,
            device=device,
        )
        with new_folder(self.folder) as draft:
            for name, dataset in objects.items():
                replace_codes(dataset, self.choices.codes)
                dataset.save_as(draft / name, enforce_file_format=True)
            if maps:
                save_overview(maps.overview, maps.heat_maps.mask_um_per_px, draft / OVERVIEW_FILE)
            (draft / RESULT_FILE).write_text(result.model_dump_json(indent=2) + "\n", "utf-8")
        return result
