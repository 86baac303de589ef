"""The supervision tree. Children start in this order, and stop in reverse."""

from contextlib import ExitStack
from typing import Self

from loom.app.runtime import Runtime
from loom.dispatch.router import Router
from loom.dispatch.workers.actors import Crash
from loom.errors import SettingsError
from loom.services.control.server import Control
from loom.services.index.indexer import Indexer
from loom.services.live_settings.watcher import Watcher
from loom.telemetry import log
from loom.telemetry.call_log import call_log
from loom.telemetry.export import exporting
from loom.transports import Http, Transport
from loom_supervisors import (
    Backoff,
    ChildEvent,
    ChildSpec,
    DynamicSupervisor,
    StartError,
    Supervisor,
    shortage,
)

_FOR_EVER = Backoff(first=0.001, cap=0.25, reset_after=1)
"""A restart with backoff costs no budget, so no run of faults can end the server."""


class Tree(Supervisor):
    def __init__(
        self, runtime: Runtime, transport: Transport | None, log: str | None = None
    ) -> None:
        children = [
            ChildSpec(
                "tools",
                runtime.toolbox.supervisor,
                backoff=_FOR_EVER,
                address=runtime.toolbox.address,
            ),
            ChildSpec("services", lambda: _services(runtime, bool(transport)), backoff=_FOR_EVER),
            ChildSpec(
                "router",
                lambda: Router(lambda: runtime.routes, runtime.gateway),
                backoff=_FOR_EVER,
                address=runtime.router,
            ),
        ]
        if transport:
            children.append(
                ChildSpec(
                    "transport",
                    lambda: transport.actor(runtime),
                    restart="transient",
                    significant=True,
                    backoff=_FOR_EVER,
                    shutdown=10,
                )
            )
        super().__init__(children, name="loom", on_event=_log_crash)
        self.runtime = runtime
        self._transport = transport
        self._log = log

    def start(self, timeout: float | None = None) -> Self:
        try:
            return super().start(timeout)
        except StartError as error:
            if isinstance(error.__cause__, SettingsError):
                raise SettingsError(*error.__cause__.args) from None
            raise

    def on_start(self) -> None:
        server, recording = self.runtime.server, ExitStack()
        self.own(recording.close)
        recording.enter_context(exporting(server.name, server.version, self.runtime.notices))
        recording.enter_context(call_log(self._log))
        self.runtime.shared = isinstance(self._transport, Http)
        self.runtime.open(self, serving=bool(self._transport))
        if self._transport:
            self._transport.open(self.runtime)
            self.own(self._transport.close)
            self.runtime.warm()
        super().on_start()


def _services(runtime: Runtime, serving: bool) -> Supervisor:
    watcher = ChildSpec("settings", lambda: Watcher(runtime), shutdown=0.5, backoff=Backoff())
    jobs = ChildSpec("jobs", DynamicSupervisor, address=runtime.jobs.address, backoff=_FOR_EVER)
    indexer = ChildSpec(
        "indexer",
        lambda: Indexer(runtime),
        shutdown=0.5,
        backoff=Backoff(first=0.1),
        address=runtime.index.address,
    )
    gateway = runtime.gateway
    upstreams = ChildSpec(
        "upstreams", gateway.supervisor, address=gateway.address, backoff=_FOR_EVER
    )
    control = ChildSpec("control", lambda: Control(runtime), backoff=_FOR_EVER)
    return Supervisor([jobs, indexer, upstreams] + [watcher, control] * serving)


def _log_crash(event: ChildEvent) -> None:
    """A tool's own crash is left to its Observer."""
    exit = event.exit
    if event.kind == "exited" and exit and exit.abnormal and not isinstance(exit.error, Crash):
        bug = None if shortage(exit.error) else exit.error
        log.error("%s ended (%s)", event.path, exit, exc_info=bug)
