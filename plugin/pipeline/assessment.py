"""Describes one slide's job, and writes its folder of results. No pixels or networks are loaded here."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydicom import Dataset, dcmread

from dicom_io.read.instance import Instance
from dicom_io.read.specimen import barcode_of, origin_of, scan_of
from dicom_io.write.codes import SiteCodes, replace_codes
from dicom_io.write.kinds import Kind
from dicom_io.write.pictures.close_ups import save_close_up
from dicom_io.write.pictures.overview import save_overview
from dicom_io.write.pictures.picture import build_picture
from dicom_io.write.provenance import Provenance
from dicom_io.write.slide_report import build_report
from models.base.files import new_folder
from models.base.reasons import Reason, SlideWarning, WarningCode
from models.bundle import Bundle
from models.case.identity.labelling import Labelling
from models.case.identity.origin import Origin
from models.grading.findings import Findings, not_assessed
from models.grading.maps import Maps
from models.networks.runtime import Precision
from plugin.config.settings import Settings
from plugin.store.documents import OVERVIEW_FILE, RESULT_FILE, SlideResult

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SiteChoices:
    """The settings that change a slide's result. They travel with the job to its worker."""

    serial_sections: bool = False
    has_picture: bool = True
    codes: SiteCodes = field(default_factory=dict)
    precision: Precision = Precision.AUTO
    labelling: Labelling = field(default_factory=Labelling)

    @classmethod
    def of(
        cls, settings: Settings, has_picture: bool = True, labelling: Labelling | None = None
    ) -> "SiteChoices":
        """Take the choices from a site's settings."""
        labelling = labelling or settings.containers.labelling()
        return cls(settings.serial_sections, has_picture, settings.codes, settings.precision, labelling)


@dataclass(frozen=True)
class Assessment:
    """The job of assessing one slide: its files, its model and its folder of results."""

    instances: Sequence[Instance]
    bundle: Bundle
    folder: Path
    choices: SiteChoices = field(default_factory=SiteChoices)
    earlier_folders: Sequence[Path] = ()  # of this slide's results, the oldest first
    source_file: str | None = None  # the name that the user knows it by
    extras: Sequence[Callable[[Path, SlideResult, Maps | None], None]] = ()  # each adds files to the folder

    def decline(self, reason: Reason, warnings: Sequence[SlideWarning] = ()) -> SlideResult:
        """Write the result of a slide that was not assessed, with a report that gives the reason."""
        findings = not_assessed(reason).with_warnings(warnings)
        if not self.instances:
            return self.write(findings, None, {})
        source = min(self.instances, key=lambda instance: instance.flavour != "VOLUME")
        try:
            provenance = Provenance(source, self.bundle.manifest.identity).of_slide(findings)
            objects = {
                Kind.REPORT.file_name: build_report(
                    findings, provenance, [source], self.predecessors(Kind.REPORT)
                )
            }
            if self.choices.has_picture:
                objects[Kind.PICTURE.file_name] = build_picture(findings, None, provenance)
            return self.write(findings, source, objects)
        except OSError:
            raise
        except Exception as error:  # a damaged header can fail in any way, and the refusal must still show
            _logger.exception("No report could be written")
            warning = WarningCode.NO_REPORT.saying(f"No report could be written from this header: {error}")
            return self.write(findings.with_warnings([warning]), source, {})

    def predecessors(self, kind: Kind) -> list[Dataset]:
        """Read this slide's earlier documents of one kind. Any may be the last that a destination got."""
        paths = (folder / kind.file_name for folder in self.earlier_folders)
        return [dcmread(path) for path in paths if path.exists()]

    def write(
        self,
        findings: Findings,
        source: Instance | None,
        objects: dict[str, Dataset],
        maps: Maps | None = None,
        device: str | None = None,
    ) -> SlideResult:
        """Write the folder of results, whole or not at all, and return what its result.json says."""
        result = SlideResult(
            **dict(findings),
            container_id=source.text("ContainerIdentifier") or None if source else None,
            **(source.key._asdict() if source else {}),
            source_file=self.source_file,
            **self._identity(source if objects else None),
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
                for close_up in maps.close_ups if findings.foci else ():
                    save_close_up(close_up, draft)
            (draft / RESULT_FILE).write_text(result.model_dump_json(indent=2) + "\n", "utf-8")
            for extra in self.extras:
                extra(draft, result, maps)
        return result

    def _identity(self, source: Instance | None) -> dict[str, Any]:
        """Return the slide's barcode, origin and scan.

        Without a header, the file's name may still say them.
        """
        labelling = self.choices.labelling
        if source:
            header = source.header
            barcode, origin = barcode_of(header, labelling), origin_of(header, labelling)
            return {"barcode": barcode, "origin": origin, "scan": scan_of(header)}
        name = Path(self.source_file or "").stem.removesuffix(".ome")
        return (
            {"barcode": name, "origin": labelling.origin(name, Origin())} if labelling.is_known(name) else {}
        )
