"""Makes a result's folder durable, and addresses its objects to the destinations that want them."""

import time

from pydicom.filereader import read_file_meta_info

from dicom_io.write.kinds import Kind
from models.grading.findings import Status
from plugin.config.settings import PACS, Destination, Settings
from plugin.store.data_folder import DataFolder
from plugin.store.documents import CaseResult, SlideResult
from plugin.store.schema import DeliveryRow, ResultRow


def wanted_kinds(settings: Settings) -> dict[str, frozenset[Kind]]:
    """By destination."""
    return {name: destination.objects for name, destination in _destinations(settings).items()}


def _destinations(settings: Settings) -> dict[str, Destination]:
    """Until there is one, results wait for a PACS."""
    return settings.destinations or {PACS: Destination.model_construct()}  # type: ignore[call-arg]


def filed(
    document: SlideResult | CaseResult, name: str, key: str, folder: DataFolder, settings: Settings
) -> ResultRow:
    folder.flush_result(name)
    deliveries = addressed(document, name, folder, settings)
    return ResultRow(
        input_key=key,
        folder=name,
        document=document.model_dump_json(),
        created_at=time.time(),
        deliveries=deliveries,
    )


def addressed(
    document: SlideResult | CaseResult, name: str, folder: DataFolder, settings: Settings
) -> list[DeliveryRow]:
    """Of the objects that retention has left."""
    return [
        DeliveryRow(
            destination=destination_name,
            path=f"{name}/{file}",
            sop_uid=read_file_meta_info(folder.root / name / file).MediaStorageSOPInstanceUID,
        )
        for destination_name, destination in _destinations(settings).items()
        for file in document.files
        if _is_wanted(file, document, destination) and (folder.root / name / file).exists()
    ]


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
