"""`@resource` and `@prompt`. Their functions run as unlisted tools. Workers import this."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, ParamSpec, TypedDict, TypeVar, Unpack, overload

from loom_tools import ToolPool, tool
from loom_tools.api.definition import Errors, Isolation, Setup
from loom_tools.api.fields import call_plainly

P = ParamSpec("P")
R = TypeVar("R")

Completer = Sequence[str] | Callable[..., Any]
"""An argument's values, or a function from what has been typed to a list of them."""


class Supervision(TypedDict, total=False):
    """As for `@tool`."""

    description: str | None
    timeout: float
    isolation: Isolation
    workers: int
    setup: Setup | None
    errors: Errors
    pool: ToolPool | None
    setup_timeout: float | None
    keep_alive: bool | float | None
    preload: bool
    memory_mb: float | None


class Offer(Generic[P, R]):
    """Calling it calls the function, unsupervised."""

    def __init__(
        self,
        function: Callable[P, R],
        name: str | None,
        complete: Mapping[str, Completer] | None,
        supervision: Supervision,
    ) -> None:
        defined = tool(name=name, read_only=True, **supervision)(function)
        self.function = function
        self.name = defined.name
        self.options = defined.options
        self.complete = dict(complete or {})
        self.__doc__ = function.__doc__

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return call_plainly(self.function, args, kwargs)

    def __repr__(self) -> str:
        return f"<{type(self).__name__.lower()} {self.name}>"


class Resource(Offer[P, R]):
    """A function that gives the content at a URI."""

    uri: str
    mime_type: str | None


class Prompt(Offer[P, R]):
    """A function that gives the messages which start a conversation."""


def resource(
    uri: str,
    /,
    *,
    name: str | None = None,
    mime_type: str | None = None,
    complete: Mapping[str, Completer] | None = None,
    **supervision: Unpack[Supervision],
) -> Callable[[Callable[P, R]], Resource[P, R]]:
    """Publish what a function returns. Its docstring describes it.

    Args:
        uri: Such as `notes://index`, or a template such as `notes://{title}`, whose variables
            are the function's parameters.
        name: The published name, if not the function's.
        mime_type: By default, what the value returned suggests.
        complete: Suggestions, by parameter. A Literal needs none.
    """
    if not isinstance(uri, str) or ":" not in uri:
        raise TypeError('@resource needs a URI with a scheme. Write @resource("notes://index").')

    def define(function: Callable[P, R]) -> Resource[P, R]:
        defined = Resource(function, name, complete, supervision)
        defined.uri, defined.mime_type = uri, mime_type
        return defined

    return define


@overload
def prompt(function: Callable[P, R], /) -> Prompt[P, R]: ...


@overload
def prompt(
    *,
    name: str | None = ...,
    complete: Mapping[str, Completer] | None = ...,
    **supervision: Unpack[Supervision],
) -> Callable[[Callable[P, R]], Prompt[P, R]]: ...


def prompt(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    complete: Mapping[str, Completer] | None = None,
    **supervision: Unpack[Supervision],
) -> Any:
    """Make a prompt of a function. Its docstring describes it; an `Args:` section, its parameters.

    Args:
        name: The published name, if not the function's.
        complete: Suggestions, by parameter. A Literal needs none.
    """
    if function is not None and not callable(function):
        raise TypeError(f"@prompt takes keyword arguments only. Write @prompt(name={function!r}).")

    def define(function: Callable[P, R]) -> Prompt[P, R]:
        return Prompt(function, name, complete, supervision)

    return define if function is None else define(function)
