"""The supervision tree, and the one place where a server's parts are put together.

A built-in tool's process, the feed's and the history's give freed memory back once they have been
idle for a second after large work. `loom mcp` also tunes and trims its own heap, but a program that
embeds `Server` keeps its own as it is.
"""

import os
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from loom.app import surfaces
from loom.app.instructions import instructions
from loom.app.report import Report
from loom.app.services import SERVICES, Parts, guest_services
from loom.dispatch.catalog import ToolSpec, describe_all
from loom.dispatch.dispatcher import Dispatcher
from loom.dispatch.equip import equipped
from loom.dispatch.middleware import Chain
from loom.dispatch.reloader import Reloader
from loom.dispatch.service import FOR_EVER
from loom.dispatch.workers.failures import Crash
from loom.errors import SettingsError
from loom.project.guest import Guest
from loom.project.project import Project
from loom.project.scratch import Scratch, sweep
from loom.protocol.offering import Offering
from loom.resources.published import Published
from loom.services.activity.service import Activity
from loom.services.feed.service import Feed
from loom.services.gateway.offers import Offers
from loom.services.history.service import History
from loom.services.hooks.service import Hooks
from loom.services.languages.service import Languages
from loom.telemetry import log
from loom.telemetry.call_log import call_log
from loom.telemetry.export import exporting
from loom.transports import Transport
from loom_supervisors import ChildEvent, ChildSpec, StartError, Supervisor, shortage
from loom_tools import Tool
from loom_tools.system.heap import keep_no_large_blocks

if TYPE_CHECKING:
    from loom.dispatch.config import Config


class Definition(NamedTuple):
    """What the author of a server chose."""

    name: str
    version: str
    tools: Sequence[Tool[..., Any]] | None
    """None stands for the built-in ones."""
    published: Published
    instructions: str
    middleware: Chain
    gateway: bool | None
    """Whether it relays `mcp.servers`. None: only with the built-in tools."""
    errors: Sequence[type[Exception]] = ()
    config: "Config | None" = None


class Tree(Supervisor):
    """Making one checks the tools and starts nothing. Children stop in reverse order."""

    def __init__(
        self,
        definition: Definition,
        project: Project,
        transport: Transport | None,
        log_file: str | None = None,
        host: "Tree | None" = None,
    ) -> None:
        """With a `host`, it serves a worktree for that tree, whose router admits the calls."""
        name, version = definition.name, definition.version
        tools, published, opening = definition.tools, definition.published, definition.instructions
        built_in, shared = tools is None, getattr(transport, "is_shared", False)
        shared = host._shared if host else shared
        described = describe_all(tools or [], published.tools)
        described = equipped(described, definition.errors, definition.config)
        if built_in or any(spec.built_in for spec in described):
            _check_out_of_reach(getattr(transport, "tokens", None), project)
        self._host = host
        self._shared: bool = shared
        self._serving: bool = host._serving if host else bool(transport)

        def own_tools() -> list[ToolSpec]:
            if not built_in:
                return [*described]
            settings = project.settings
            surface = surfaces.surface(settings.mcp.surface, has_model=bool(settings.model.editor))
            return [*surface, *described]

        self.project = project
        self.dispatcher = dispatcher = Dispatcher(project, definition.middleware, shared=shared)
        dispatcher.pools.preloading = not host and (self._serving or not built_in)
        self.reloader = reloader = Reloader(project, dispatcher, own_tools, surfaces.has_tool)
        offers = Offers(dispatcher, published)
        guide = partial(
            instructions, project, dispatcher, reloader, opening, advice=built_in, offers=offers
        )
        self.offering = Offering(name, version, dispatcher, published, guide, built_in, offers)
        report = Report(self.offering, project, reloader, self.tree, shared=shared)
        feed, serving = Feed(project), self._serving
        history = History(project, feed, serving)
        activity = Activity(project, dispatcher, built_in)
        hooks = Hooks(project, dispatcher.perform, history, activity, serving and built_in)
        languages = Languages(project, feed)

        def build_guest(guest: Guest) -> Tree:
            return Tree(definition, guest, None, host=self)

        parts = Parts(
            project,
            dispatcher,
            reloader,
            activity,
            feed,
            history,
            hooks,
            languages,
            report.status,
            serving,
            built_in,
            definition.gateway,
            build_guest,
            offers,
        )
        if host:
            dispatcher.services += guest_services(parts, host.dispatcher.services)
        else:
            dispatcher.watch = activity.begin_call
            dispatcher.services += [*filter(None, (make(parts) for make in SERVICES)), report]

        children = [
            dispatcher.pools.child_spec(),
            ChildSpec("services", self._services, backoff=FOR_EVER),
            dispatcher.router_spec(),
        ]
        if transport:
            children.append(
                ChildSpec(
                    "transport",
                    partial(transport.actor, self.offering),
                    restart="transient",
                    significant=True,
                    backoff=FOR_EVER,
                    shutdown=10,
                )
            )
        super().__init__(children, name="loom", on_event=_log_crash)
        self._transport = transport
        self._log_file = log_file
        self._warming = threading.Thread(target=self._warm_up, name="loom warm-up", daemon=True)

    def start(self, timeout: float | None = None) -> Self:
        try:
            return super().start(timeout)
        except StartError as error:
            if isinstance(error.__cause__, SettingsError):
                raise SettingsError(*error.__cause__.args) from None
            raise

    def on_start(self) -> None:
        offering, recording = self.offering, ExitStack()
        self.own(recording.close)
        if not self._host:
            notices = self.reloader.notices
            recording.enter_context(exporting(offering.name, offering.version, notices))
            recording.enter_context(call_log(self._log_file))
            self.project.scratch = Scratch()
        self.dispatcher.open = True
        self.own(self._close)
        self.reloader.apply()
        if self._transport:
            self._transport.open(offering)
            self.own(self._transport.close)
            self._warming.start()
        super().on_start()

    def stop_and_settle(self) -> None:
        """Stop, and also wait for a login shell that is still being asked for its variables.

        That shell ends with Loom's process, so only a process that lives on has to wait.
        """
        self.stop()
        if self._warming.is_alive():
            self._warming.join()

    def _services(self) -> Supervisor:
        return Supervisor(filter(None, (each.child_spec() for each in self.dispatcher.services)))

    def _warm_up(self) -> None:
        """Do in the background what a long-lived server should not make a call wait for."""
        with suppress(OSError):  # A shortage. The first call that needs it tries again.
            self.project.environment()
        sweep()
        keep_no_large_blocks()

    def _close(self) -> None:
        self.dispatcher.open = False
        self.project.close_ports()
        for service in reversed(self.dispatcher.services):
            service.close()
        if not self._host:
            self.project.scratch.remove()


def _check_out_of_reach(tokens: object, project: Project) -> None:
    """A caller that could write the file of tokens could lift its own limits."""
    if not (isinstance(tokens, str | os.PathLike) and project.root):
        return
    named = Path(tokens).expanduser()
    if any(each.is_relative_to(project.root) for each in (named.resolve(), named.parent.resolve())):
        raise SettingsError(
            f"{tokens} is in the project, where tools could read or change it. Keep the tokens "
            "elsewhere, such as in ~/.config/loom."
        )


def _log_crash(event: ChildEvent) -> None:
    """A tool's own crash is left to its Observer."""
    exit = event.exit
    if event.kind == "exited" and exit and exit.abnormal and not isinstance(exit.error, Crash):
        # The end of a child process is no bug in the code that noticed it.
        is_told = shortage(exit.error) or isinstance(exit.error, ChildProcessError)
        bug = None if is_told else exit.error
        log.error("%s ended (%s)", event.path, exit, exc_info=bug)
