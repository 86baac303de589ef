"""The allowed worktrees and folders that are being served, each by a tree of its own.

A result says which of them it is about, and its names are relative to that.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from loom.dispatch.call import Call
from loom.dispatch.catalog import ToolSpec
from loom.dispatch.dispatcher import Dispatcher
from loom.dispatch.reloader import Reloader
from loom.dispatch.service import FOR_EVER, Service
from loom.errors import SettingsError
from loom.project.guest import Guest
from loom.project.project import Project
from loom.project.settings.places import LOCAL_FILE, PROJECT_FILE
from loom_supervisors import Address, ChildSpec, DynamicSupervisor, StartError, shortage
from loom_tools import Result, ToolError

MOST_KEPT = 8
"""Past this many, the idle one that was used longest ago is stopped."""


class GuestTree(Protocol):
    dispatcher: Dispatcher
    reloader: Reloader

    @property
    def alive(self) -> bool: ...


class _Served(NamedTuple):
    tree: GuestTree
    calls: set[Call]
    """Those that have not been answered."""


class Guests(Service):
    """A tree starts with the first call about its folder, and stops once that is not allowed."""

    def __init__(
        self, project: Project, dispatcher: Dispatcher, build: Callable[[Guest], GuestTree]
    ) -> None:
        self._project = project
        self._build = build
        self._address: Address[DynamicSupervisor] = Address()
        self._served: dict[str, _Served] = {}
        """By folder, with the one that was used last at the end."""
        self._lock = threading.Lock()
        """Guards the guests' trees, and handing a call to one."""
        dispatcher.submit_elsewhere = self._submit

    def child_spec(self) -> ChildSpec:
        return ChildSpec("guests", DynamicSupervisor, address=self._address, backoff=FOR_EVER)

    def sources(self) -> list[Path]:
        names = PROJECT_FILE, LOCAL_FILE
        return [Path(place, name) for place in self._project.reach.writable() for name in names]

    def configure(self, tools: list[ToolSpec], warnings: list[str]) -> None:
        with self._lock:
            for place, (tree, calls) in list(self._served.items()):
                once = [each for call in calls.copy() for each in call.once]
                if place not in self._project.reach.writable(once):
                    self._stop(place)
                    continue
                try:
                    tree.reloader.reload()
                    tree.dispatcher.pools.retire()
                except (SettingsError, TimeoutError):  # The next call about it is told why.
                    self._stop(place)

    def _submit(self, place: str, call: Call) -> None:
        with self._lock:  # Until the call is queued, so that no reload retires its pool.
            if place not in self._project.reach.writable(call.once):
                raise ToolError(f"{place} is no longer allowed.", "outside_project")
            served = self._served.get(place)
            if not (served and served.tree.alive):
                served = self._start(place)
            self._served.pop(place, None)
            self._served[place] = served
            route = served.tree.dispatcher.routes.get(call.tool)
            if not (route and route.pool):
                raise ToolError(f"{call.tool} is not served in {place}.", "unavailable")
            served.calls.add(call)
            call.start_clock()
            call.job = route.pool.submit(call)
        call.reply.add_done_callback(lambda _: served.calls.discard(call))

    def _start(self, place: str) -> _Served:
        if not os.path.exists(place):
            raise ToolError(f"{place} is allowed, but no longer exists.", "not_found")
        idle = [each for each, served in self._served.items() if not served.calls]
        for each in idle[: max(0, len(self._served) + 1 - MOST_KEPT)]:
            self._stop(each)
        try:
            tree = self._build(Guest(self._project, place))
            spec = ChildSpec(place, lambda: tree, restart="temporary")  # type: ignore[arg-type,return-value]
            self._address.wait().start_child(spec)
        except SettingsError as error:
            raise ToolError(f"{place} cannot be served. {error}", "not_configured") from None
        except (StartError, TimeoutError) as error:
            why = shortage(error) or error.__cause__ or error
            raise ToolError(f"{place} could not be opened: {why}.", "unavailable") from error
        return _Served(tree, set())

    def _stop(self, place: str) -> None:
        if self._served.pop(place, None):
            with suppress(LookupError, TimeoutError):  # It has ended already.
                self._address.wait().terminate_child(place)


class Borrowed(Service):
    """A guest's way to a service of its host, which then sees the calls of both."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def before_call(self, call: Call) -> list[str]:
        return self._service.before_call(call)

    def after_call(self, call: Call, result: Result) -> Result:
        return self._service.after_call(call, result)
