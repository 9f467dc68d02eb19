"""A data folder with its store, intake and housekeeping, in this process."""

import hashlib
from contextlib import closing, contextmanager
from dataclasses import dataclass

from dicom_io.read.instance import Instance
from plugin.config.settings import Settings
from plugin.operate.housekeeping import Housekeeper
from plugin.receive.intake import Intake
from plugin.receive.transfers import IncomingFile
from plugin.store.folder.consistency import require_consistency
from plugin.store.folder.data_folder import DataFolder, claim_data_folder
from plugin.store.store import JobStore


@dataclass
class OpenFolder:
    folder: DataFolder
    store: JobStore
    intake: Intake
    keeper: Housekeeper

    def take(self, content):
        with closing(IncomingFile(self.folder.incoming / "sent.part", lambda: True)) as file:
            file.write(content)
            return self.intake.take(file)

    def held(self, path):
        """The content that the node holds for this file's instance."""
        return (self.folder.root / self.store.jobs.held_copy(Instance.read(path)).path).read_bytes()


@contextmanager
def started(data, keep_s=1e9):
    """The steps with which `serve` starts."""
    with claim_data_folder(data) as folder:
        require_consistency(folder)
        with closing(JobStore(folder.job_store)) as store:
            store.cases.resume()
            keeper = Housekeeper(folder, store.retention, keep_s, set)
            keeper.sweep(grace_s=0)
            yield OpenFolder(folder, store, Intake(Settings(data=data), folder, store.jobs), keeper)


def contents(data, rooms=("spool", "results")):
    """The checksum of each file."""
    paths = (path for room in rooms for path in (data / room).rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
