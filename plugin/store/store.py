"""The job store. Each method of its parts is one transaction, and the rows that they return are snapshots."""

from pathlib import Path

from sqlalchemy.orm import sessionmaker

from plugin.store.cases import Cases
from plugin.store.changes import Changes
from plugin.store.database import Transactions, open_database
from plugin.store.jobs import Jobs
from plugin.store.outbox import Outbox
from plugin.store.retention import Retention
from plugin.store.site import Site
from plugin.store.users import Audit, Users
from plugin.store.worklist import Worklist


class JobStore:
    def __init__(self, path: Path) -> None:
        self._engine = open_database(path)
        engines = self._engine.execution_options(is_reading=True), self._engine
        transactions = Transactions(
            *(sessionmaker(engine, expire_on_commit=False).begin for engine in engines)
        )
        self.jobs, self.cases = Jobs(transactions), Cases(transactions)
        self.outbox, self.retention = Outbox(transactions), Retention(transactions)
        self.worklist, self.changes, self.site = (
            Worklist(transactions),
            Changes(transactions),
            Site(transactions),
        )
        self.users, self.audit = Users(transactions), Audit(transactions)

    def close(self) -> None:
        self._engine.dispose()
