"""What a running tool may ask of the server."""

from typing import TYPE_CHECKING, Any

from loom.app.builtin import FULL
from loom.app.server_info import account
from loom.dispatch.call import Call
from loom.telemetry import log
from loom.telemetry.observe import record_request
from loom_tools import Result, ToolError
from loom_tools.api.context import Suspended

if TYPE_CHECKING:
    from loom.app.runtime import Runtime

_JOB_TOOLS = (FULL["Shell"], FULL["ShellJob"])


class Requests:
    """Each public method is a request. Its arguments and its answer are JSON data."""

    def __init__(self, runtime: "Runtime", call: Call) -> None:
        self._runtime = runtime
        self._call = call

    def __call__(self, name: str, *arguments: Any) -> Any:
        if name.startswith("_"):
            raise LookupError(f"{name} is not a request")
        return getattr(self, name)(*arguments)

    def progress(self, progress: float, total: float | None, message: str | None) -> None:
        self._call.report(progress, total, message)

    def log(self, level: str, message: str) -> None:
        log.info("%s says (%s): %s", self._call.tool, level, message)
        if self._call.peer:
            self._call.peer.log(level, message)

    def can_ask(self, method: str) -> bool:
        return bool(self._call.peer and self._call.peer.can_ask(method))

    def ask(self, questions: list[list[Any]]) -> list[dict[str, Any]]:
        if not self._call.peer:
            said = f"{self._call.tool} has a question for an MCP client. Call it from one."
            raise ToolError(said, "unavailable")
        return self._call.peer.ask(self._call, questions)

    def resource_changed(self, uri: str) -> None:
        self._runtime.server.published.changed(uri)

    def call(
        self, name: str, arguments: dict[str, Any], scope: str | None, seconds: float | None
    ) -> Result:
        result = self._runtime.perform(self._call.nested(name, arguments, scope, seconds))
        if self._call.peer and self._call.peer.suspended:
            raise Suspended
        return result

    def job(self, action: str, fields: dict[str, Any]) -> Result:
        if self._call.origin not in _JOB_TOOLS:
            raise ToolError("Reach jobs by calling shell and shell_job.", "denied")
        return self._runtime.jobs.request(self._call, action, fields)

    def index(self, request: dict[str, Any], seconds: float) -> dict[str, Any]:
        return self._runtime.index.consult(request, seconds)

    def walked(self, count: int) -> None:
        self._runtime.index.walked(count)

    def tools(self) -> list[dict[str, Any]]:
        return self._runtime.listings()

    def span(self, name: str, began_ns: int, attributes: dict[str, Any]) -> None:
        record_request(self._call, name, began_ns, attributes)

    def worker_span(self, packed: dict[str, Any]) -> None:
        from loom.telemetry.wire import deliver

        deliver(packed)

    def info(self) -> dict[str, Any]:
        return account(self._runtime, self._call.protocol)

    def environment(self) -> dict[str, str]:
        return self._runtime.environment()
