"""Opens the job store. Each method of its parts is one transaction, and the rows returned are snapshots."""

from pathlib import Path

from sqlalchemy.orm import sessionmaker

from plugin.config.second_read import SecondRead
from plugin.config.settings import Settings
from plugin.store.audit import Audit
from plugin.store.case.cases import Cases
from plugin.store.case.changes import Changes
from plugin.store.case.orders import Orders
from plugin.store.case.whole_case import CaseRules
from plugin.store.case.worklist import CaseFeed, Worklist
from plugin.store.database import Transactions, open_database
from plugin.store.exchange.backfill import Backfill
from plugin.store.exchange.commitments import Commitments
from plugin.store.exchange.inventory import Inventory
from plugin.store.exchange.outbox import Outbox
from plugin.store.exchange.rejections import Rejections
from plugin.store.exchange.watching import Watching
from plugin.store.folder.retention import Retention
from plugin.store.jobs import Jobs
from plugin.store.second_read.diagnoses import Diagnoses
from plugin.store.second_read.discrepancies import Discrepancies
from plugin.store.second_read.lab_list import LabList
from plugin.store.site import Site
from plugin.store.site_grades import SiteGrades
from plugin.store.users import Users


class JobStore:
    """The node's SQLite database, with one attribute for each part of what it stores."""

    def __init__(self, path: Path, settings: Settings | None = None) -> None:
        """Open the store and migrate it.

        Whoever adds or changes slides needs the settings, which say what makes a case.
        """
        rules = CaseRules(settings.containers, settings.case_quiet_s) if settings else CaseRules()
        self._engine = open_database(path)
        engines = self._engine.execution_options(is_reading=True), self._engine
        transactions = Transactions(
            *(
                sessionmaker(engine, expire_on_commit=False, info={CaseRules: rules}).begin
                for engine in engines
            )
        )
        self.jobs, self.cases = Jobs(transactions), Cases(transactions)
        self.outbox = Outbox(transactions, settings.silent_destinations if settings else ())
        self.retention = Retention(transactions)
        self.worklist, self.changes, self.site = (
            Worklist(transactions),
            Changes(transactions),
            Site(transactions),
        )
        self.orders = Orders(transactions)
        self.inventory, self.watching = Inventory(transactions), Watching(transactions)
        self.feed, self.rejections = CaseFeed(transactions), Rejections(transactions)
        self.backfill, self.commitments = Backfill(transactions), Commitments(transactions)
        self.site_grades = SiteGrades(transactions)
        second_read = settings.second_read if settings else SecondRead()
        self.diagnoses = Diagnoses(transactions)
        self.discrepancies = Discrepancies(transactions, second_read.cancer_only)
        self.lab_list = LabList(transactions, 3600 * second_read.overdue_hours)
        self.users, self.audit = Users(transactions), Audit(transactions)

    def close(self) -> None:
        """Close all connections."""
        self._engine.dispose()
