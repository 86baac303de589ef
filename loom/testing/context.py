"""A context for a unit test, which calls a tool's function with no server."""

import os
import shutil
import tempfile
import time
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from loom.dispatch.workers.execute import CallHost
from loom.dispatch.workers.returns import RETURNS
from loom.project.settings.deny import deny_regex
from loom.project.settings.places import protected_paths
from loom.testing.answers import Answers, Transcript
from loom_tools import Budget, Caller, Context, Result, ToolError, ToolSettings, Workspace
from loom_tools.api.budget import DEFAULT
from loom_tools.api.requests import RESOURCE_CHANGED


class RecordingContext(Context, Transcript):
    """Pass it as a tool's `ctx`. Afterwards it holds what the tool reported, logged and asked."""

    def __init__(
        self,
        *,
        state: Any = None,
        config: Any = None,
        caller: Caller | None = None,
        workspace: str | os.PathLike[str] | None = None,
        answers: Answers | None = None,
        tools: Mapping[str, Callable[..., Any]] | None = None,
        read_only: bool = False,
        client: str = "loom.testing",
        budget: Budget = DEFAULT,
        timeout: float = 55,
    ) -> None:
        """No settings file is read, and the history of its writes stays in a temporary folder.

        Args:
            workspace: The project's folder. Without one, `ctx.workspace` fails as in a server.
            answers: For `ctx.ask`, in order, or a function from an `Asked` to its answer.
            tools: Stand-ins for what `ctx.call` runs, by name. They get only the arguments.
        """
        read_only = read_only or bool(caller and caller.read_only)
        Transcript.__init__(self, answers)
        Context.__init__(
            self,
            workspace=None if workspace is None else _workspace(workspace, read_only),
            settings=ToolSettings(read_only=read_only),
            host=CallHost(self._request, self._request, lambda: 0),
            deadline=time.monotonic() + timeout,
            client=client,
            state=state,
            budget=budget,
            caller=caller,
            config=config,
        )
        self.changed_resources: list[str] = []
        self._tools = tools or {}

    def _request(self, *request: Any) -> Any:
        """Stands in for the server's `Requests`."""
        match request:
            case "progress", done, total, message:
                self.reports.append((done, total, message))
            case "log", level, message:
                self.logs.append((level, message))
            case "can_ask", _:
                return self.answers is not None
            case "ask", _ if self.answers is None:
                raise ToolError("This client answers no questions. Pass answers=.", "unavailable")
            case "ask", questions:
                return [self._answer(method, params) for _, method, params in questions]
            case "call", name, arguments, _, _:
                return self._call(name, arguments)
            case "service", RESOURCE_CHANGED.name, [uri], _:
                self.changed_resources.append(uri)
            case "service", name, *_:
                said = f"A RecordingContext has no service for {name!r}. Use loom.testing.Client."
                raise ToolError(said, "not_configured")
            case ("tools",):
                return [{"name": name} for name in self._tools]
            case ("environment",):
                return dict(os.environ)
        return None

    def _call(self, name: str, arguments: dict[str, Any]) -> Result:
        if name not in self._tools:
            raise AssertionError(f"The tool calls {name}. Pass tools={{{name!r}: a_stand_in}}.")
        try:
            return RETURNS["tool"](self._tools[name](**arguments))
        except ToolError as error:
            return Result.failure(error)


def _workspace(folder: str | os.PathLike[str], read_only: bool) -> Workspace:
    root = os.path.realpath(folder)
    if not os.path.isdir(root):
        raise NotADirectoryError(f"workspace= must be a folder that exists, and {root} is not.")
    private = os.path.realpath(tempfile.mkdtemp(prefix="loom-testing-"))
    state, scratch = os.path.join(private, "state"), os.path.join(private, "scratch")
    os.mkdir(scratch)
    made = Workspace(
        root,
        state=state,
        scratch=scratch,
        deny=deny_regex(()),
        protected=protected_paths(Path(root)),
        read_only=read_only,
    )
    weakref.finalize(made, shutil.rmtree, private, ignore_errors=True)
    return made
