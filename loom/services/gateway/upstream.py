"""The actor that holds one session with an upstream, on an event loop of its own.

Three time-outs in a row restart it. Over Streamable HTTP, a server that was restarted while idle
may cost one failed call. If it offers to resume streams, a call in flight fails only after the SDK
has tried that, for 2 s.
"""

import asyncio
import threading
import time
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING, Any

from loom.dispatch.reloader import Reloader
from loom.dispatch.workers.failures import Crash
from loom.project.project import Project
from loom.services.gateway.link import Job, Link
from loom.services.gateway.offers import Offers
from loom.telemetry import log
from loom.telemetry.observe import Observer
from loom_supervisors import Actor, settle
from loom_tools import Result

if TYPE_CHECKING:
    from loom.services.gateway.connect import Session
    from loom.services.gateway.following import Following

_OVERRUNS = 3
"""Calls in a row that ran out of time, after which the server is taken to be stuck."""


class Down(Crash):
    """The upstream has ended. The text says why, and holds no expanded value."""


class UpstreamActor(Actor):
    """This actor is ready at once, and connects in the background, so it delays nothing."""

    def __init__(
        self, link: Link, project: Project, reloader: Reloader, offers: Offers, observer: Observer
    ) -> None:
        super().__init__()
        self._link = link
        self._project = project
        self._reloader = reloader
        self._offers = offers
        self._observer = observer
        self._expanded = link.expanded
        self._session: Session | None = None
        self._following: Following | None = None
        self._task: asyncio.Task[None] | None = None
        self._calls: set[asyncio.Task[None]] = set()
        self._jobs: set[Job] = set()
        self._overruns = 0
        self._stale = False

    def on_start(self) -> None:
        self._runner = threading.Thread(target=self._run_loop, name=self.name, daemon=True)
        self.own(self._ended)
        self._runner.start()

    def on_message(self, cause: str | None) -> None:
        if cause and not self._link.retired:
            raise Down(cause)
        self.finish()

    def on_stop(self) -> None:
        self._disconnect()
        self._runner.join(0.5 if self._task else 0)

    def describe(self) -> dict[str, Any]:
        session = self._session
        return {
            "id": self._link.server.name,
            "connected": bool(session),
            "pid": session.process.port.pid if session and session.process else None,
            "tools": len(self._link.tools or ()),
            **self._observer.figures(),
        }

    def _disconnect(self) -> None:
        if task := self._task:
            with suppress(RuntimeError):  # The loop has closed.
                task.get_loop().call_soon_threadsafe(task.cancel)

    def _give_up_connecting(self) -> None:
        if not self._link.waiting:
            self._disconnect()

    def _ended(self) -> None:
        assert self.exit
        cause = str(self.exit.error or "it was stopped")
        self._link.down(cause, was_up=self._session is not None)
        self._disconnect()
        if self.exit.abnormal:
            self._observer.restarted(cause)
        for job in self._jobs.copy():
            self._fail(job, cause)

    def _fail(self, job: Job, cause: str) -> None:
        said = (
            f"The server {self._link.server.name} ended during this call: {cause}\n"
            "It is being restarted. The call was not repeated, and may have done part of its work."
        )
        settle(job.future, Result(said, error="crashed"))

    def _run_loop(self) -> None:
        while self.alive and not self._link.retired and not self._link.wanted.wait(1):
            continue
        try:
            if self.alive and not self._link.retired:
                asyncio.run(self._serve())
        except BaseException as error:
            self.tell(self._expanded.redact(str(error)) or type(error).__name__)
        else:
            self.tell(None)

    async def _serve(self) -> None:
        from loom.services.gateway.connect import connect
        from loom.services.gateway.following import Following
        from loom.services.gateway.questions import Questioner
        from loom.services.gateway.relay import Relay, on_the_way

        self._task, self._events = asyncio.current_task(), asyncio.Queue[str]()
        self._link.on_retire = self._give_up_connecting
        if not self.alive or self._link.retired:
            return
        self._questioner = Questioner(self._link, self._offers)
        middleware = partial(on_the_way, self._questioner)
        options = self._questioner.client_options() | {"middleware": [middleware]}
        async with connect(
            self._expanded, self._project, self._on_notification, client_options=options
        ) as session:
            await self._refresh(session)
            self._following = following = Following(session.client, self._link, self._offers)
            self._relayer = Relay(session.client, self._link, self._questioner, following)
            self._session, loop = session, asyncio.get_running_loop()
            watching = asyncio.gather(
                self._follow_changes(session), self._wait_for_close(session), following.run()
            )

            connection = copy_context()  # In which the SDK's log lines are redacted.

            def take(job: Job) -> None:
                self._jobs.add(job)
                job.future.add_done_callback(lambda _: self._jobs.discard(job))
                with suppress(RuntimeError):
                    loop.call_soon_threadsafe(self._begin, session, job, context=connection)
                if not self.alive:
                    self._fail(job, "it had just ended")

            self._link.on_retire = lambda: loop.call_soon_threadsafe(self._events.put_nowait, "")
            self._link.up(take)
            try:
                while not (self._link.retired and not self._jobs):
                    event = await self._events.get()
                    if event == "changed":
                        await self._refresh_again(session)
                    elif event:
                        raise Down(event)
            finally:
                self._link.pause()
                watching.cancel()
                watching.add_done_callback(lambda _: watching.cancelled() or watching.exception())

    async def _refresh(self, session: "Session") -> None:
        from loom.services.gateway.connect import list_all

        if self._link.remember(await list_all(session.client, "tools")):
            self._reloader.request(0)

    async def _refresh_again(self, session: "Session") -> None:
        """A local server that lives keeps its calls and its last list. Its death is seen anyway."""
        self._stale = False
        try:
            await self._refresh(session)
        except Exception as error:
            if not session.process:
                raise
            cause = self._expanded.redact(repr(error))
            log.warning("%s did not list its tools again: %s", self._link.server.name, cause)

    def _changed(self, kind: str) -> None:
        """A burst of changes costs one more reading of the list."""
        if kind != "tools":
            if self._following:
                self._following.changed(kind)
        elif not self._stale:
            self._stale = True
            self._events.put_nowait("changed")

    async def _on_notification(self, message: Any) -> None:
        match getattr(message, "method", "").split("/")[1:]:
            case [kind, "list_changed"]:
                self._changed(kind)
            case ["resources", "updated"] if self._following:
                self._following.updated({message.params.uri})
            case ["message"]:
                self._questioner.log(message.params)
            case ["elicitation", "complete"]:
                self._questioner.page_completed(message.params)

    async def _follow_changes(self, session: "Session") -> None:
        """A server of the new era tells of changes only to those who listen."""
        from mcp.client.subscriptions import ListenNotSupportedError

        offered = session.client.server_capabilities
        lists = {"tools": offered.tools, "resources": offered.resources, "prompts": offered.prompts}
        kinds = [kind for kind, about in lists.items() if about and about.list_changed]
        wanted: dict[str, Any] = {f"{kind}_list_changed": True for kind in kinds}
        with suppress(ListenNotSupportedError):
            while kinds:
                try:
                    async with session.client.listen(**wanted) as changes:
                        for kind in kinds:
                            self._changed(kind)  # Since the list was read.
                        async for _ in changes:  # They reach `_on_notification` too.
                            continue
                except ListenNotSupportedError:
                    raise
                except Exception:
                    self._changed("tools")  # Asking again shows whether it lives.
                await asyncio.sleep(30)

    async def _wait_for_close(self, session: "Session") -> None:
        await (session.process or session.incoming).ended.wait()
        self._events.put_nowait("it closed the connection")

    def _begin(self, session: "Session", job: Job) -> None:
        task, overruns = asyncio.ensure_future(self._relay(session, job)), self._overruns
        self._calls.add(task)

        def abandon() -> None:
            task.cancel()
            # Calls that ran out of time side by side count as one.
            if not job.call.reply.cancelled() and self._overruns == overruns:
                self._overruns += 1

        def given_up(_: object) -> None:
            if job.future.cancelled():
                with suppress(RuntimeError):
                    task.get_loop().call_soon_threadsafe(abandon)

        def ended(_: object) -> None:
            self._calls.discard(task)
            if self._overruns >= _OVERRUNS:
                self._events.put_nowait(f"{_OVERRUNS} calls in a row ran out of time")
            elif self._link.retired:
                self._events.put_nowait("")

        task.add_done_callback(ended)
        job.future.add_done_callback(given_up)

    async def _relay(self, session: "Session", job: Job) -> None:
        from loom.services.gateway.relay import Broken

        job.call.pid = (session.process and session.process.port.pid) or -1
        began = time.perf_counter()
        try:
            result = await self._relayer.perform(job)
        except Broken as broken:
            self._link.pause()
            self._events.put_nowait(str(broken))
        else:
            self._observer.count((time.perf_counter() - began) * 1000, result.error)
            settle(job.future, result)
            self._overruns = 0
