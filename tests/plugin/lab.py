"""The node from a slide's result on, in this process. The findings are made up, and the peers are real."""

from contextlib import closing, contextmanager
from dataclasses import dataclass

from pydicom import FileMetaDataset, uid

from dicom_io.read.instance import Instance
from models.bundle import ModelIdentity
from plugin.config.settings import Settings
from plugin.deliver.rejecter import Rejecter
from plugin.deliver.routing import filed
from plugin.deliver.sender import Sender
from plugin.pipeline.summariser import Summariser
from plugin.store.documents import SlideResult
from plugin.store.folder.data_folder import DataFolder, claim_data_folder
from plugin.store.store import JobStore
from tests.models.case.cases import core, slide
from tests.support import identity_with

BENIGN, CANCER = slide("", "", core()).findings, slide("", "", core("3+4", 4), core()).findings
TOKEN = "0123456789abcdef"
_MODEL = ModelIdentity(name="made-up", id="1", recipe="fast", calibration="none", cancer_threshold=0.5)
_OBJECTS = {"cancer.dcm": uid.SegmentationStorage, "report.dcm": uid.ComprehensiveSRStorage}


@dataclass
class Lab:
    settings: Settings
    folder: DataFolder
    store: JobStore
    senders: list[Sender]

    def slide(self, barcode, findings=CANCER, flavour="VOLUME", **attributes):
        """It arrives, and is analysed unless there are no findings."""
        attributes = {
            "StudyInstanceUID": "1.1",
            "AccessionNumber": "S-1",
            "SOPInstanceUID": "1.2",
        } | attributes
        header = identity_with(barcode, ImageType=["ORIGINAL", "PRIMARY", flavour], **attributes)
        number = self.store.jobs.add_instance(
            Instance(None, header, False), f"spool/{barcode}-{flavour}", "1", 0
        )
        return self.analyse(number, header, findings) if findings else self.store.jobs.slide(number)

    def analyse(self, number, header, findings):
        (self.folder.root / (name := self.folder.new_result_folder())).mkdir()
        for file, header.SOPClassUID in _OBJECTS.items():
            header.SOPInstanceUID, header.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
            header.file_meta = FileMetaDataset()
            header.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
            header.save_as(self.folder.root / name / file, enforce_file_format=True)
        result = SlideResult(**dict(findings), model=_MODEL, files=tuple(_OBJECTS))
        self.store.jobs.add_result(
            self.store.jobs.slide(number), filed(result, name, "", self.folder, self.settings)
        )
        row = self.store.jobs.slide(number)
        row.header = header
        return row

    def delete(self, row):
        for name in self.store.changes.delete_slide(row, self.folder.notes.add_unfiled):
            self.folder.remove(name)

    def summarise(self):
        while self.store.cases.next_to_summarise() or self.store.cases.next_spent():
            Summariser(self.settings, self.folder, self.store.cases, self.store.outbox.case_history).step()

    def deliver(self):
        """Without the waits between attempts."""
        self.summarise()
        self.store.outbox.resume(list(self.settings.destinations))
        self.store.rejections.resume([sender.name for sender in self.senders if sender.rejecter])
        for sender in self.senders * 4:
            sender.step()


@contextmanager
def started_lab(data, **settings):
    pattern = r"(?P<accession>S-\d+)-(?P<specimen>[A-Z])(?P<block>\d)"
    settings = Settings(**{"case_quiet_seconds": 0, "containers": {"pattern": pattern}} | settings)
    with claim_data_folder(data) as folder, closing(JobStore(folder.job_store, settings)) as store:
        senders = []
        for name, destination in settings.destinations.items():
            rejecter = (
                Rejecter(name, settings, folder, store.rejections) if destination.reject_outdated else None
            )
            senders.append(Sender(name, settings, folder, store.outbox, store.backfill, rejecter))
        yield Lab(settings, folder, store, senders)
