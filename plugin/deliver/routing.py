"""Makes a result's folder durable, and addresses its objects to the destinations that want them."""

import time
from pathlib import Path

from pydicom.filereader import read_file_meta_info

from dicom_io.read.instance import DamagedFileError, Instance, NotASlideError
from dicom_io.write.kinds import UPLOAD_MARK, Kind
from models.grading.findings import Status
from plugin.config.settings import PACS, Destination, Settings
from plugin.store.documents import CaseResult, SlideResult
from plugin.store.folder.data_folder import DataFolder
from plugin.store.schema import DeliveryRow, ResultRow, SlideRow


def wanted_kinds(settings: Settings) -> dict[str, frozenset[Kind]]:
    """By destination."""
    return {name: destination.objects for name, destination in _destinations(settings).items()}


def _destinations(settings: Settings) -> dict[str, Destination]:
    """Until there is one, results wait for a PACS."""
    return settings.destinations or {PACS: Destination.model_construct()}  # type: ignore[call-arg]


def filed(
    document: SlideResult | CaseResult,
    name: str,
    key: str,
    folder: DataFolder,
    settings: Settings,
    slide: SlideRow | None = None,
) -> ResultRow:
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
    """Of the objects that retention has left. With the slide, of its uploaded image too."""
    images = [
        DeliveryRow(destination=destination_name, path=instance.path, sop_uid=instance.sop_uid)
        for destination_name, destination in _destinations(settings).items()
        if slide and Kind.IMAGE in destination.objects
        for instance in slide.instances
        if instance.path and _is_converted_upload(folder.root / instance.path)
    ]
    return images + [
        DeliveryRow(
            destination=destination_name,
            path=f"{name}/{file}",
            sop_uid=read_file_meta_info(folder.root / name / file).MediaStorageSOPInstanceUID,
        )
        for destination_name, destination in _destinations(settings).items()
        for file in document.files
        if _is_wanted(file, document, destination) and (folder.root / name / file).exists()
    ]


def _is_converted_upload(path: Path) -> bool:
    try:
        return Instance.read(path).text("DerivationDescription") == UPLOAD_MARK
    except (DamagedFileError, NotASlideError, FileNotFoundError):
        return False


def _is_wanted(file: str, document: SlideResult | CaseResult, destination: Destination) -> bool:
    kind = Kind.of_file(file)
    wants_maps = Kind.HEAT_MAPS in destination.objects and (
        document.status == Status.CANCER or not destination.positive_maps_only
    )
    if kind == Kind.HEAT_MAPS:
        return wants_maps and (file == kind.file_name or not destination.cancer_map_only)
    # The picture stands in for heat maps that cannot be placed. A slide that was not judged has none to show.
    is_unplaced = Kind.HEAT_MAPS.file_name not in document.files and document.status != Status.NOT_ASSESSED
    return kind in destination.objects or (kind == Kind.PICTURE and is_unplaced and wants_maps)
