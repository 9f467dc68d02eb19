"""The model that the node uses, and those that it can be switched to."""

import logging
from pathlib import Path

from models.base.errors import BundleError
from models.bundle import MANIFEST_FILE, STARTER_BUNDLE, Bundle
from plugin.config.settings import Settings
from plugin.store.data_folder import DataFolder
from plugin.store.site import Site

_logger = logging.getLogger(__name__)


class ActiveModel:
    """A switch outlasts a restart, unless `model` in the settings has changed since."""

    def __init__(self, settings: Settings, folder: DataFolder, site: Site) -> None:
        self._configured, self._folder, self._site = settings.model, folder, site
        self._setting = str(settings.model.resolve()) if settings.model else ""
        self.choice = "settings" if settings.model else "starter"
        self.bundle = Bundle.open(settings.model or STARTER_BUNDLE)
        self.previous: str | None = None
        self.problem: str | None = None
        switches = site.last_switches()
        if switches and switches[0].setting != self._setting:
            site.note_switch(self.choice, self._setting)
        elif switches:
            previous = switches[1].choice if len(switches) > 1 else self.choice
            try:
                self.bundle = self._open(switches[0].choice)
                self.choice, self.previous = switches[0].choice, previous
            except BundleError as error:
                self.problem = f"the model that was switched to cannot be used, so the settings' is: {error}"
                _logger.error("%s", self.problem)

    def choices(self) -> dict[str, Path]:
        own = (path.parent for path in sorted(self._folder.bundles.glob(f"[!.]*/{MANIFEST_FILE}")))
        return {
            "starter": STARTER_BUNDLE,
            **({"settings": self._configured} if self._configured else {}),
            **{f"bundles/{path.name}": path for path in own},
        }

    def switch(self, choice: str) -> None:
        bundle = self._open(choice)
        self._site.note_switch(choice, self._setting)
        self.bundle, self.previous, self.choice, self.problem = bundle, self.choice, choice, None
        _logger.info("The model is now %s", bundle.manifest.identity.id)

    def _open(self, choice: str) -> Bundle:
        if not (folder := self.choices().get(choice)):
            raise BundleError(f"{choice} is not in {self._folder.root}")
        return Bundle.open(folder)
