"""The one channel by which a tool reaches a service of the server."""

from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar

from loom_tools.api.result import Result

P = ParamSpec("P")
R = TypeVar("R")

Data = dict[str, Any]
Handler = tuple[str, Callable[..., Any]]


class Requester(Protocol):
    def request(self, name: str, arguments: list[Any], keywords: Data, *, wait: bool) -> Any:
        """Send a request to a service. Use a `Request`, which checks the types."""


class Request(Generic[P, R]):
    """A request's name and types, which its asker and its handler share. All its data is JSON.

    `read` makes the answer from its JSON form. A ToolError in the handler is raised by `ask`.
    """

    def __init__(self, name: str, read: Callable[[Any], R]) -> None:
        self.name = name
        self._read = read

    def ask(self, host: Requester, /, *arguments: P.args, **keywords: P.kwargs) -> R:
        return self._read(host.request(self.name, list(arguments), keywords, wait=True))

    def tell(self, host: Requester, /, *arguments: P.args, **keywords: P.kwargs) -> None:
        """Send it, and wait for no answer."""
        host.request(self.name, list(arguments), keywords, wait=False)

    def handled_by(self, handler: Callable[Concatenate[Any, P], R]) -> Handler:
        """An entry for `Service.handlers`. The handler's first argument is the asking call."""
        return self.name, handler


JOB: Request[[str, Data], Result] = Request("job", Result._make)
JOB_OUTPUT: Request[[str], object] = Request("job_output", bool)
"""The output of a command that has gone on as a job, a byte to a character."""
INDEX: Request[[Data, float], Data] = Request("index", dict)
WALKED: Request[[int], object] = Request("walked", bool)
INFO: Request[[], Data] = Request("info", dict)
RESOURCE_CHANGED: Request[[str], object] = Request("resource_changed", bool)
CATCH_UP: Request[[str | None, bool, float], Data] = Request("catch_up", dict)
"""Record what has changed. It takes a checkpoint's name, whether to save all files, and seconds."""
LANGUAGE_SERVER: Request[[str, list[Any], dict[str, str], float], Data] = Request("lsp", dict)
"""Use `loom_tools.lsp.ask`. It takes a path, questions, texts by path, and seconds."""
