"""What a running tool can reach: the workspace, its settings, and the server."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from loom_tools.errors import ToolError
from loom_tools.result import Result
from loom_tools.workspace import Workspace

NO_PROJECT = (
    "Loom has no project: it was started in / or the home folder, which it never adopts unasked. "
    "In the editor's MCP config, add `--project /path/to/project` to Loom's arguments or set "
    "LOOM_PROJECT_PATH, then restart it."
)


class ToolSettings(NamedTuple):
    """The settings that tools act on."""

    read_only: bool = False
    shell_timeout_ms: int = 30_000
    model: Mapping[str, Any] = {}
    """The `[model]` section."""


class Host(Protocol):
    """The server, as one call sees it."""

    def progress(self, progress: float, total: float | None, message: str | None) -> None: ...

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
        """The entries of `tools/list`."""

    def span(self, name: str, began_ns: int, attributes: dict[str, Any]) -> None:
        """Record a request to another service, which ends now, as a child of this call's span."""

    def info(self) -> dict[str, Any]:
        """The server's account of itself."""

    def environment(self) -> dict[str, str]:
        """The variables for a user's command: their login PATH, and nothing of Loom's own."""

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
    ) -> None:
        self._workspace = workspace
        self.settings = settings
        self.host = host
        self.client = client
        """The name that the MCP client gave."""
        self.state = state
        """What the tool's `setup` generator yielded."""
        self.notes: list[str] = []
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

    def progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> None:
        """Tell the client how far the call has come. `progress` must grow each time."""
        self.host.progress(progress, total, message)

    def call(self, name: str, /, **arguments: Any) -> Any:
        """Run another tool and return its text or data. Its failure is raised as a ToolError."""
        return self.host.call(name, arguments).unwrap()
