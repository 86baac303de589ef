"""Putting a project's settings into force: in its services, and in the list of tools."""

import threading
from collections.abc import Callable
from pathlib import Path

from loom.dispatch.call import Call
from loom.dispatch.catalog import ToolSpec, in_force
from loom.dispatch.dispatcher import Dispatcher
from loom.project.project import Project
from loom.project.settings.load import sources
from loom.telemetry import log


class Reloader:
    def __init__(
        self,
        project: Project,
        dispatcher: Dispatcher,
        own_tools: Callable[[], list[ToolSpec]],
        is_built_in: Callable[[str], bool],
    ) -> None:
        """`own_tools` gives the tools that come from no service."""
        self.warnings: list[str] = []
        self.notices: list[str] = []
        """Warnings that no reload can lift."""
        self.request: Callable[[float], object] = lambda seconds: None
        """Ask for a reload in so many seconds. It does nothing unless settings are watched."""
        self._project = project
        self._dispatcher = dispatcher
        self._own_tools = own_tools
        self._is_built_in = is_built_in
        self._reloading = threading.Lock()
        """Allows one reload at a time."""

    def apply(self) -> None:
        tools, warnings = self._own_tools(), [*self._project.warnings(), *self.notices]
        for service in self._dispatcher.services:
            service.configure(tools, warnings)
        settings = self._project.settings
        self._dispatcher.pools.install(in_force(tools, settings, self._is_built_in, warnings))
        for warning in warnings:
            if warning not in self.warnings:
                log.warning("%s", warning)
        self.warnings = warnings

    def reload(self) -> None:
        """Read the settings and modules again. What is broken stays as it last was."""
        before = self._dispatcher.listings()
        with self._reloading:
            self._project.reload()
            self.apply()
        # Once the router has answered, it hands no call to a pool that has been replaced.
        self._dispatcher.perform(Call("", {}, internal=True))
        if self._dispatcher.listings() != before:
            self._dispatcher.announce_change()
        for service in self._dispatcher.services:
            service.reloaded()

    def sources(self) -> list[Path]:
        """The files whose change calls for `reload`."""
        services = self._dispatcher.services
        return [*sources(self._project.root), *(p for each in services for p in each.sources())]
