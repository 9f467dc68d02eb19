"""Addresses a result's objects, and the images that no PACS has, to the destinations that want them."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

from pydicom.filereader import read_file_meta_info

from dicom_io.read.instance import DamagedFileError, Instance, NotASlideError
from dicom_io.write.kinds import UPLOAD_MARK, Kind, is_cancer_map
from models.grading.findings import Status
from plugin.config.settings import PACS, Destination, Settings
from plugin.store.documents import CaseResult, SlideResult
from plugin.store.exchange.inventory import Inventory
from plugin.store.folder.data_folder import DataFolder
from plugin.store.schema import DeliveryRow, ResultRow, SlideRow

_FORWARDING_INTERVAL_S = 1  # each look reads the rows of the whole spool


def wanted_kinds(settings: Settings) -> dict[str, frozenset[Kind]]:
    """Return the kinds of object that each destination wants, by its name."""
    return {name: destination.objects for name, destination in _destinations(settings).items()}


def _destinations(settings: Settings) -> dict[str, Destination]:
    """Return the destinations by name. Until there is one, results wait for one named `pacs`."""
    return settings.destinations or {PACS: Destination.model_construct()}  # type: ignore[call-arg]


def filed(
    document: SlideResult | CaseResult,
    name: str,
    key: str,
    folder: DataFolder,
    settings: Settings,
    slide: SlideRow | None = None,
) -> ResultRow:
    """Flush a result's folder to disk, and return its row for the job store, with its deliveries."""
    folder.flush_result(name)
    earlier = {
        (sent.destination, sent.path) for row in (slide.results if slide else ()) for sent in row.deliveries
    }
    deliveries = [  # an image goes once, however often it is analysed
        delivery
        for delivery in addressed(document, name, folder, settings, slide)
        if (delivery.destination, delivery.path) not in earlier
    ]
    return ResultRow(
        input_key=key,
        folder=name,
        document=document.model_dump_json(),
        created_at=time.time(),
        deliveries=deliveries,
    )


def addressed(
    document: SlideResult | CaseResult,
    name: str,
    folder: DataFolder,
    settings: Settings,
    slide: SlideRow | None = None,
) -> list[DeliveryRow]:
    """Return a delivery for each of a result's objects that retention has left and a destination wants.

    If the slide is given and was uploaded, its image goes ahead of them, wherever the heat maps go.
    """
    objects = [
        DeliveryRow(
            destination=destination_name,
            path=f"{name}/{file}",
            sop_uid=read_file_meta_info(folder.root / name / file).MediaStorageSOPInstanceUID,
        )
        for destination_name, destination in _destinations(settings).items()
        for file in document.files
        if _is_wanted(file, document, destination) and (folder.root / name / file).exists()
    ]
    with_maps = {row.destination for row in objects if Kind.of_file(Path(row.path).name) == Kind.HEAT_MAPS}
    images = [
        DeliveryRow(destination=destination_name, path=instance.path, sop_uid=instance.sop_uid)
        for destination_name, destination in _destinations(settings).items()
        if slide and (destination_name in with_maps or Kind.IMAGE in destination.objects)
        for instance in slide.instances
        # A rebuilt job store does not know what was uploaded.
        if instance.path and (instance.is_uploaded or converted_upload(folder.root / instance.path))
    ]
    return images + objects


@dataclass
class ImageForwarder:
    """Addresses the images that go with no result: committed ones, and late instances of an upload."""

    settings: Settings
    inventory: Inventory
    _looked_at: float = -math.inf

    def step(self) -> None:
        """Queue one more slide's image for each destination that takes images and has none due."""
        if time.monotonic() - self._looked_at < _FORWARDING_INTERVAL_S:
            return
        self._looked_at = time.monotonic()
        for name, destination in self.settings.destinations.items():
            if destination.takes_images:
                self.inventory.forward_next(name)


def converted_upload(path: Path) -> Instance | None:
    """Return the instance in a file that says that the node made it of an upload, or else None."""
    try:
        instance = Instance.read(path)
    except (DamagedFileError, NotASlideError, FileNotFoundError):
        return None
    return instance if instance.text("DerivationDescription") == UPLOAD_MARK else None


def _is_wanted(file: str, document: SlideResult | CaseResult, destination: Destination) -> bool:
    """Tell whether a destination is to get this file of a result."""
    kind = Kind.of_file(file)
    wants_maps = Kind.HEAT_MAPS in destination.objects and (
        document.status.is_flagged or not destination.positive_maps_only
    )
    if kind == Kind.HEAT_MAPS:
        return wants_maps and (is_cancer_map(file) or not destination.cancer_map_only)
    # The picture stands in for heat maps that cannot be placed. A slide that was not judged has none to show.
    is_unplaced = Kind.HEAT_MAPS.file_name not in document.files and document.status != Status.NOT_ASSESSED
    return kind in destination.objects or (kind == Kind.PICTURE and is_unplaced and wants_maps)
