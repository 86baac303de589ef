"""What a running tool may ask of the server."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from loom.dispatch.call import Call
from loom.dispatch.loan import Loan
from loom.dispatch.service import Service
from loom.project.project import Project
from loom.telemetry import log
from loom.telemetry.observe import record_request
from loom_supervisors import shortage
from loom_tools import Caller, Result, ToolError
from loom_tools.api.context import Suspended


class Surroundings(NamedTuple):
    """The parts of a server that its workers use."""

    project: Project
    services: Sequence[Service]
    perform: Callable[[Call], Result]
    listings: Callable[[Caller | None], list[dict[str, Any]]]


class Requests:
    """Each public method is a request. Its arguments and its answer are JSON data."""

    def __init__(
        self, surroundings: Surroundings, call: Call, lend: Callable[[], Loan] | None = None
    ) -> None:
        """`lend` offers the worker to a nested call."""
        self._lend = lend
        self._surroundings = surroundings
        self._call = call

    def __call__(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        if name.startswith("_"):
            raise LookupError(f"{name} is not a request")
        return getattr(self, name)(*arguments, **keywords)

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

    def call(
        self, name: str, arguments: dict[str, Any], scope: str | None, seconds: float | None
    ) -> Result:
        nested = self._call.nested(name, arguments, scope, seconds)
        nested.loan = self._lend() if self._lend else None
        result = self._surroundings.perform(nested)
        if self._call.peer and self._call.peer.suspended:
            raise Suspended
        return result

    def service(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        for service in self._surroundings.services:
            if handler := dict(service.handlers()).get(name):
                return handler(self._call, *arguments, **keywords)
        raise ToolError(f"This server has no service for {name!r}.", "not_configured")

    def tools(self) -> list[dict[str, Any]]:
        return self._surroundings.listings(self._call.caller)

    def span(self, name: str, began_ns: int, attributes: dict[str, Any]) -> None:
        record_request(self._call, name, began_ns, attributes)

    def worker_span(self, packed: dict[str, Any]) -> None:
        from loom.telemetry.wire import deliver

        deliver(packed)

    def environment(self) -> dict[str, str]:
        try:
            return self._surroundings.project.environment()
        except OSError as error:
            said = f"No command could be run: {shortage(error) or error}. Try again soon."
            raise ToolError(said, "unavailable") from None
