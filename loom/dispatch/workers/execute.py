"""Calling a tool's function, in a worker's process or on its thread."""

import json
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from loom.dispatch.workers.failures import Crash, as_answer, suggest_declaring
from loom.dispatch.workers.returns import RETURNS, of_structured_tool, to_json, with_images_vetted
from loom.dispatch.workers.state import WorkerState
from loom_tools import Budget, Caller, Context, Result, ToolError, ToolSettings, Workspace
from loom_tools.api.context import Suspended
from loom_tools.api.requests import INDEX, INFO, JOB, RESOURCE_CHANGED, WALKED
from loom_tools.workspace.paths import REFUSED_PATH

Data = dict[str, Any]

OUTDATED = 75
"""The exit code of a worker's process that leaves because one of its folders was made anew."""


class CallHost:
    """The Host of one call. `tell` and `ask` take the name and arguments of a Requests method."""

    def __init__(
        self, tell: Callable[..., Any], ask: Callable[..., Any], end_descendants: Callable[[], int]
    ) -> None:
        self._tell = tell
        self._ask = ask
        self.end_descendants = end_descendants
        self.log = partial(tell, "log")
        self.span = partial(tell, "span")
        self.can_ask = partial(ask, "can_ask")
        self.ask = partial(ask, "ask")
        self.tools = partial(ask, "tools")

    def request(self, name: str, arguments: list[Any], keywords: Data, *, wait: bool) -> Any:
        return (self._ask if wait else self._tell)("service", name, arguments, keywords)

    def progress(self, progress: float, total: float | None, message: str | None) -> None:
        self._tell("progress", float(progress), total and float(total), message and str(message))

    def resource_changed(self, uri: str) -> None:
        RESOURCE_CHANGED.tell(self, str(uri))

    def call(
        self, name: str, arguments: Data, *, scope: str | None = None, seconds: float | None = None
    ) -> Result:
        return Result(*self._ask("call", name, json.loads(to_json(arguments)), scope, seconds))

    def job(self, action: str, fields: Data) -> Result:
        return JOB.ask(self, action, fields)

    def index(self, request: Data, seconds: float) -> Data:
        return INDEX.ask(self, request, seconds)

    def walked(self, count: int) -> None:
        WALKED.tell(self, count)

    def info(self) -> Data:
        return INFO.ask(self)

    def environment(self) -> dict[str, str]:
        return dict(self._ask("environment"))


class Executor:
    """It runs one tool's calls in a worker. Those of a shared pool have the same `state`."""

    def __init__(
        self, function: Callable[..., Any], state: WorkerState, boot: Data, errors: Sequence[Any]
    ) -> None:
        self._function = function
        self._workspace = boot["workspace"]
        self._settings = ToolSettings(*boot["settings"])
        self._context: str | None = boot["context"]
        self._build: Callable[[Data], Data] = dict
        self._returns = RETURNS
        if boot["rich"]:  # Only these two import pydantic.
            from loom.dispatch.workers.arguments import RichArguments

            self._build = RichArguments(function, boot["rich"]).build
        if name := boot["structured"]:
            from loom.dispatch.schema.returned import Returned

            self._returns = {"tool": partial(of_structured_tool, Returned(function, name))}
        self._state = state
        self._errors = errors
        self._built_in = boot["built_in"]
        self._memory_is_limited = bool(boot.get("memory_mb"))

    def run(self, job: Data, host: CallHost) -> Result:
        """Anything raised here is a crash."""
        caller = Caller.from_json(job["caller"]) if job.get("caller") else None
        settings = self._settings
        if caller and caller.read_only:
            settings = settings._replace(read_only=True)
        workspace = self._open_workspace(job, host, caller)
        ctx = Context(
            workspace=workspace,
            settings=settings,
            host=host,
            deadline=job["deadline"],
            client=job["client"],
            state=self._state.value,
            config=self._state.config,
            budget=Budget(*job["budget"]),
            caller=caller,
        )
        if self._workspace and (listener := job["listener"]):
            key = zlib.crc32(listener.encode(errors="replace"))
            ctx.conversation = f"{ctx.workspace.scratch}/.told/{key:08x}"
        try:
            arguments = self._build(job["arguments"])
            value = self._call(arguments | {self._context: ctx} if self._context else arguments)
            result = self._returns[job.get("returns", "tool")](value)
            if result.blocks:
                result = with_images_vetted(result, self._function)
            is_only_text = not (result.error or result.blocks or result.structured)
            if is_only_text and len(result.text) > ctx.budget.limit:
                # No more crosses the port than a client will see. Any other result may be cut
                # again, and the second cut would then count what the first had left as the whole.
                result = result._replace(text=Result(result.text).render(ctx.budget))
        except ToolError as error:
            result = Result.failure(error)
            if error.kind == "outside_project" and workspace and workspace.refused:
                ctx.facts[REFUSED_PATH] = workspace.refused
        except (Suspended, BaseExceptionGroup) as error:
            if isinstance(error, BaseExceptionGroup) and error.split(Suspended)[1]:
                raise
            result = Result("It waits for the client's answer.")
        return result._replace(
            notes=[*result.notes, *ctx.notes], facts={**result.facts, **ctx.facts}
        )

    def _call(self, arguments: Data) -> Any:
        """Only what the function itself raises can be an answer, and not a fault in its result."""
        try:
            return self._state.call(self._function, arguments)
        except (ToolError, Crash):
            raise
        except Exception as error:
            if self._built_in or (self._memory_is_limited and isinstance(error, MemoryError)):
                raise
            if answer := as_answer(error, self._errors):
                raise answer from error
            suggest_declaring(error, self._errors)
            raise

    def _open_workspace(self, job: Data, host: CallHost, caller: Caller | None) -> Workspace | None:
        if not self._workspace:
            return None
        # The sandbox keeps a worker from the locks and the journal, so the server writes for it.
        write_through = host.call if self._settings.writable is not None else None
        arguments = self._workspace
        if caller:
            read_only = caller.read_only or arguments["read_only"]
            arguments = arguments | {"read_only": read_only, "browses_scratch": False}
        return Workspace(
            **arguments,
            scope=job["scope"],
            claim=job["claim"],
            write_through=write_through,
            readable=job.get("readable", {}),
        )
