"""A server's account of itself, for `server_info`, `loom status` and the dashboard."""

import os
import time
from collections.abc import Callable
from typing import Any

from loom.dispatch.call import Call
from loom.dispatch.reloader import Reloader
from loom.dispatch.service import Service
from loom.project.project import Project
from loom.protocol.offering import Offering
from loom_tools.api.requests import INFO, RESOURCE_CHANGED, Handler

_SHOWN = 100


class Report(Service):
    """It also answers the requests that concern the server as a whole."""

    def __init__(
        self,
        offering: Offering,
        project: Project,
        reloader: Reloader,
        tree: Callable[[], dict[str, Any]],
        *,
        shared: bool,
    ) -> None:
        self._offering = offering
        self._project = project
        self._reloader = reloader
        self._tree = tree
        self._transport = "http" if shared else "stdio"
        self._started = time.time()

    def handlers(self) -> list[Handler]:
        return [
            INFO.handled_by(self._info_for),
            RESOURCE_CHANGED.handled_by(lambda _, uri: self._offering.published.changed(uri)),
        ]

    def _info_for(self, call: Call) -> dict[str, Any]:
        info = self.server_info(call.protocol)
        if not (caller := call.caller):
            return info
        del info["jobs"], info["tree"]  # They hold the commands of other callers.
        return info | {
            "caller": caller.name,
            "tool_count": len(self._offering.dispatcher.listings(caller)),
            "read_only": info["read_only"] or caller.read_only,
        }

    def server_info(self, protocol: str | None) -> dict[str, Any]:
        project, services = self._project, self._offering.dispatcher.services
        troubles = [trouble for service in services for trouble in service.troubles()]
        return {
            "name": self._offering.name,
            "version": self._offering.version,
            "root": project.root and str(project.root),
            "surface": project.settings.mcp.surface,
            "tool_count": len(self._offering.dispatcher.listings()),
            "read_only": project.settings.mcp.read_only,
            "sandbox": project.sandbox.describe(project.grants() if project.sandbox.on else None),
            **{key: value for service in services for key, value in service.describe().items()},
            "protocol_version": protocol,
            "warnings": self._reloader.warnings + troubles,
            "tree": self._tree(),
        }

    def status(self) -> dict[str, Any]:
        """`server_info`, with the latest calls and restarts."""
        dispatcher = self._offering.dispatcher
        observers = [route.observer for route in dispatcher.routes.values()]
        observers += [each for service in dispatcher.services for each in service.observers()]
        records = [observer.recent() for observer in observers]

        def newest(which: int) -> list[dict[str, Any]]:
            merged = (event for record in records for event in record[which])
            return sorted(merged, key=lambda event: -event["ts"])[:_SHOWN]

        return {
            **self.server_info(None),
            "pid": os.getpid(),
            "started": self._started,
            "transport": self._transport,
            "calls": newest(0),
            "restarts": newest(1),
        }
