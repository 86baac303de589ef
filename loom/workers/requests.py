"""What a running tool may ask of the server."""

from typing import TYPE_CHECKING, Any

from loom.call import Call
from loom.info import account
from loom.telemetry.observe import record_request
from loom_tools import Result

if TYPE_CHECKING:
    from loom.runtime import Runtime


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
        if self._call.on_progress:
            self._call.on_progress(progress, total, message)

    def call(
        self, name: str, arguments: dict[str, Any], scope: str | None, seconds: float | None
    ) -> Result:
        return self._runtime.perform(self._call.nested(name, arguments, scope, seconds))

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
