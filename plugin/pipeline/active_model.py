"""Keeps track of the model that the node uses, and of those that it can be switched to."""

import logging
from pathlib import Path

from models.base.errors import BundleError
from models.bundle import MANIFEST_FILE, STARTER_BUNDLE, Bundle, read_manifest
from plugin.config.settings import Settings
from plugin.store.folder.data_folder import DataFolder
from plugin.store.site import Site

_logger = logging.getLogger(__name__)


class ActiveModel:
    """The bundle in use. A switch outlasts a restart, unless `model` in the settings has changed since."""

    def __init__(self, settings: Settings, folder: DataFolder, site: Site) -> None:
        self._configured, self._folder, self._site = settings.model, folder, site
        self._setting = str(settings.model.resolve()) if settings.model else ""
        self.choice = "settings" if settings.model else "starter"
        self.bundle = Bundle.open(settings.model or STARTER_BUNDLE)
        self.previous: str | None = None
        self._fallback_cause: str | None = None
        switches = site.last_switches()
        if switches and switches[0].setting != self._setting:
            site.note_switch(self.choice, self._setting)
        elif switches:
            previous = switches[1].choice if len(switches) > 1 else self.choice
            try:
                self.bundle = self._open(switches[0].choice)
                self.choice, self.previous = switches[0].choice, previous
            except BundleError as error:
                self._fallback_cause = str(error)
                _logger.error("%s", self.problem)

    @property
    def problem(self) -> str | None:
        """Say that the bundle's folder is gone, or that it only stands in for the chosen one.

        Any switch ends that, also one to the model that stands in.
        """
        advice = "An administrator can choose a model on the Node page"
        if not self.bundle.folder.is_dir():
            return f"the active model's folder, {self.bundle.folder}, is gone. {advice}"
        if self._fallback_cause:
            stand_in = self.bundle.manifest.identity.title
            return (
                f"the chosen model cannot be used, so {stand_in} stands in: {self._fallback_cause}. {advice}"
            )
        return None

    def titles(self) -> dict[str, str]:
        """Return the title that the Node page shows for each choice."""
        titles = {}
        for choice, folder in self.choices().items():
            try:
                title = read_manifest(folder).identity.title
            except BundleError:
                title = "cannot be read"
            titles[choice] = title if choice == "starter" else f"{choice}: {title}"
        return titles

    def choices(self) -> dict[str, Path]:
        """Return the folder of each bundle that can be chosen, by the name of the choice."""
        added = (path.parent for path in sorted(self._folder.bundles.glob(f"[!.]*/{MANIFEST_FILE}")))
        return {
            "starter": STARTER_BUNDLE,
            **({"settings": self._configured} if self._configured else {}),
            **{f"bundles/{path.name}": path for path in added},
        }

    def switch(self, choice: str) -> None:
        """Use this choice from now on. Raise BundleError, and change nothing, if it cannot be opened."""
        bundle = self._open(choice)
        self._site.note_switch(choice, self._setting)
        self.bundle, self.previous, self.choice, self._fallback_cause = bundle, self.choice, choice, None
        _logger.info("The model is now %s", bundle.manifest.identity.id)

    def _open(self, choice: str) -> Bundle:
        """Open the bundle of a choice."""
        if not (folder := self.choices().get(choice)):
            raise BundleError(f"{choice} is not in {self._folder.root}")
        return Bundle.open(folder)
