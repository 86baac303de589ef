"""What a running tool can reach: the workspace, its settings, and the server."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar, get_args

from loom_tools.api.budget import DEFAULT, Budget
from loom_tools.api.caller import Caller
from loom_tools.api.requests import Requester
from loom_tools.api.result import Result
from loom_tools.errors import ToolError
from loom_tools.workspace.workspace import Workspace

NO_PROJECT = (
    "Loom has no project: it was started in / or the home folder, which it never adopts unasked. "
    "In the editor's MCP config, add `--project /path/to/project` to Loom's arguments or set "
    "LOOM_PROJECT_PATH, then restart it."
)

Level = Literal["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]
T = TypeVar("T")


class Question(Generic[T]):
    """A request to the client, and how to read its answer."""

    method: ClassVar[str]
    params: dict[str, Any]

    def read(self, answer: dict[str, Any]) -> T:
        raise TypeError("Ask a Form, a Sample or Roots.")


class Suspended(BaseException):
    """Unwinds a function that asked a question. It will be called again, with the answer."""


class ToolSettings(NamedTuple):
    """The settings that tools act on."""

    read_only: bool = False
    shell_timeout_ms: int = 30_000
    model: Mapping[str, Any] = {}
    """The `[model]` section."""
    writable: Sequence[str] | None = None
    """Where the sandbox lets this worker write, or None if it is not in one."""
    network: bool = True
    diagnostics: bool = False
    """Whether the server checks writes for new errors."""
    shell_activate: bool | str = False
    """Whether commands run in the project's virtual environment, or the path of one."""
    shell_on_timeout: str = "kill"
    """What becomes of a command that runs out of time: "kill" or "job"."""


class Host(Requester, Protocol):
    """The server, as one call sees it."""

    def progress(self, progress: float, total: float | None, message: str | None) -> None: ...

    def log(self, level: Level, message: str) -> None: ...

    def can_ask(self, method: str) -> bool: ...

    def ask(self, questions: list[list[Any]]) -> list[dict[str, Any]]:
        """The client's answers, in order. A question is its key or None, a method, and params."""

    def resource_changed(self, uri: str) -> None: ...

    def call(
        self,
        name: str,
        arguments: dict[str, Any],
        *,
        scope: str | None = None,
        seconds: float | None = None,
    ) -> Result:
        """Run another tool, under this call's deadline and cancellation, or for `seconds` at most.

        With a `scope`, a project-relative real path, it must be a tool that only reads, and sees
        no file outside that path.
        """

    def tools(self) -> list[dict[str, Any]]:
        """The tools that `call` can run, as entries of `tools/list`."""

    def span(self, name: str, began_ns: int, attributes: dict[str, Any]) -> None:
        """Record a request to another service, which ends now, as a child of this call's span."""

    def job(self, action: str, fields: dict[str, Any]) -> Result:
        """Start a background job, or do one of `shell_job`'s actions."""

    def index(self, request: dict[str, Any], seconds: float) -> dict[str, Any]:
        """The index's answer within that time, or an empty one. Use `finding.choice.choose`."""

    def walked(self, count: int) -> None:
        """Report how many names a walk found. A large project gets an index."""

    def info(self) -> dict[str, Any]:
        """The server's account of itself."""

    def environment(self) -> dict[str, str]:
        """The variables for a user's command: their login shell's, and nothing of Loom's own."""

    def end_descendants(self) -> int:
        """End every process under this worker, detached ones too, and return how many ran.

        It sends TERM, then KILL within a second, and reaps them: collect the exit status of
        your own child first.
        """


class Context:
    """Given to a tool whose first parameter is annotated `Context`. It lasts for one call."""

    def __init__(
        self,
        *,
        workspace: Workspace | None,
        settings: ToolSettings,
        host: Host,
        deadline: float,
        client: str,
        state: Any,
        config: Any = None,
        budget: Budget = DEFAULT,
        caller: Caller | None = None,
    ) -> None:
        self._workspace = workspace
        self.settings = settings
        self.host = host
        self.client = client
        """The name that the MCP client gave."""
        self.caller = caller
        """Whose named or verified token the call came with, if it came with one."""
        self.state = state
        """What the tool's `setup` generator yielded."""
        self.config = config
        """What was passed as `Server(config=...)`."""
        self.budget = budget
        """How large the result may be. A tool that pages or cuts its text cuts by this."""
        self.notes: list[str] = []
        self.facts: dict[str, Any] = {}
        """These become the result's `facts`."""
        self.conversation: str | None = None
        """The file that lists what this client has been told, so that it is not told twice."""
        self._deadline = deadline

    @property
    def workspace(self) -> Workspace:
        """The project. Without one, the call fails as `not_configured`."""
        if self._workspace is None:
            raise ToolError(NO_PROJECT, "not_configured")
        return self._workspace

    def time_left(self) -> float:
        """Seconds until the call is killed."""
        return self._deadline - time.monotonic()

    def note(self, text: str) -> None:
        """Add a trailing `[loom]` line to the result, whether the call succeeds or fails."""
        self.notes.append(text)

    def report_change(self, change: str | None) -> None:
        """Give the ID of the change that this call made, as a note and a fact. None: a dry run."""
        self.note(f"change: {change}" if change else "dry run: nothing was written")
        if change:
            self.facts["change"] = change

    def progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> None:
        """Tell the client how far the call has come. `progress` must grow each time."""
        self.host.progress(progress, total, message)

    def log(self, message: str, level: Level = "info") -> None:
        """Send a line to the client's log, if it wants that level. The model does not see it."""
        if level not in get_args(Level):
            raise ValueError(f"{level!r} is not a level. Use one of: {', '.join(get_args(Level))}.")
        self.host.log(level, str(message))

    def resource_changed(self, uri: str) -> None:
        """Tell the clients that subscribed to this resource to read it again."""
        self.host.resource_changed(uri)

    def can_ask(self, kind: type[Question[Any]]) -> bool:
        """Whether this client answers that kind of question."""
        return self.host.can_ask(kind.method)

    def ask(self, question: Question[T]) -> T:
        """Put a question to the client. One that it cannot answer is a ToolError.

        Ask before changing anything: for a 2026-07-28 client the function stops here, and runs
        again from the top when the answer has come.
        """
        [answer] = self.host.ask([[None, question.method, question.params]])
        return question.read(answer)

    def ask_all(self, **questions: Question[Any]) -> dict[str, Any]:
        """`ask`, for named questions that go in one round trip. The answers have their names."""
        answers = self.host.ask([[key, q.method, q.params] for key, q in questions.items()])
        return {key: q.read(a) for (key, q), a in zip(questions.items(), answers, strict=True)}

    def call(self, name: str, /, **arguments: Any) -> Any:
        """Run another tool and return its text or data. Its failure is raised as a ToolError."""
        return self.host.call(name, arguments).unwrap()

    async def acall(self, name: str, /, **arguments: Any) -> Any:
        """`call`, for an async tool. Its event loop runs on meanwhile."""
        import asyncio

        return await asyncio.to_thread(self.call, name, **arguments)
