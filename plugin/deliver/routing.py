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
    """By destination. Until there is one, results wait for a PACS."""
    wanted = {name: destination.objects for name, destination in settings.destinations.items()}
    return wanted or {PACS: Destination.model_fields["objects"].default}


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
    kinds = {file: Kind.of_file(file) for file in document.files}
    # The picture stands in for heat maps that cannot be placed. A slide that was not judged has none to show.
    stands_in = Kind.HEAT_MAPS not in kinds.values() and document.status != Status.NOT_ASSESSED
    return [
        DeliveryRow(
            destination=destination,
            path=f"{name}/{file}",
            sop_uid=read_file_meta_info(folder.root / name / file).MediaStorageSOPInstanceUID,
        )
        for destination, wanted in wanted_kinds(settings).items()
        for file, kind in kinds.items()
        if kind in wanted or (kind == Kind.PICTURE and stands_in and Kind.HEAT_MAPS in wanted)
        if (folder.root / name / file).exists()
    ]
