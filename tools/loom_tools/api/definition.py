"""`@tool`: a typed function with a docstring, and how it should be run."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, Literal, NamedTuple, ParamSpec, TypeVar, overload

from loom_tools.api.context import ToolSettings

P = ParamSpec("P")
R = TypeVar("R")

Isolation = Literal["process", "thread"]
Timeout = float | Callable[[Mapping[str, Any], ToolSettings], float]
Setup = Callable[[], Iterator[Any] | AsyncIterator[Any]]
CommandText = Callable[[Mapping[str, Any]], str | None]
Paths = Sequence[str] | Callable[[Mapping[str, Any]], Sequence[str]]
ReadingForm = Callable[[dict[str, Any]], str]


class AtLeast(NamedTuple):
    """A lower bound on a number: `limit: Annotated[int, AtLeast(1)]`."""

    minimum: int


class Options(NamedTuple):
    """The arguments of `@tool`."""

    read_only: bool
    destructive: bool
    idempotent: bool
    open_world: bool
    timeout: Timeout
    isolation: Isolation
    workers: int
    setup: Setup | None
    sandboxed: bool = False
    takes_claim: bool = False
    reading_form: ReadingForm | None = None
    uses_settings: Sequence[str] = ()
    command: CommandText | None = None
    always_load: bool = False
    paths: Paths = ()


class Tool(Generic[P, R]):
    """A function that a server can publish. Calling it calls the function, unsupervised."""

    def __init__(self, function: Callable[P, R], name: str, options: Options) -> None:
        self.function = function
        self.name = name
        self.options = options
        self.__doc__ = function.__doc__

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<tool {self.name}>"


@overload
def tool(function: Callable[P, R], /) -> Tool[P, R]: ...


@overload
def tool(
    *,
    name: str | None = ...,
    read_only: bool = ...,
    destructive: bool = ...,
    idempotent: bool = ...,
    open_world: bool = ...,
    timeout: Timeout = ...,
    isolation: Isolation = ...,
    workers: int = ...,
    setup: Setup | None = ...,
    sandboxed: bool = ...,
    takes_claim: bool = ...,
    reading_form: ReadingForm | None = ...,
    uses_settings: Sequence[str] = ...,
    command: CommandText | None = ...,
    always_load: bool = ...,
    paths: Paths = ...,
) -> Callable[[Callable[P, R]], Tool[P, R]]: ...


def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    read_only: bool = False,
    destructive: bool = True,
    idempotent: bool = False,
    open_world: bool = False,
    timeout: Timeout = 55,
    isolation: Isolation = "process",
    workers: int = 4,
    setup: Setup | None = None,
    sandboxed: bool = False,
    takes_claim: bool = False,
    reading_form: ReadingForm | None = None,
    uses_settings: Sequence[str] = (),
    command: CommandText | None = None,
    always_load: bool = False,
    paths: Paths = (),
) -> Any:
    """Make a tool of a function. Its docstring describes it; an `Args:` section, its parameters.

    Args:
        name: The published name, if not the function's.
        read_only: It changes nothing, which also makes it idempotent and not destructive.
        destructive: It may overwrite or delete, rather than only add.
        idempotent: Repeating a call changes nothing more.
        open_world: It reaches beyond the project, such as the network.
        timeout: Seconds until a call is killed, or a function of the arguments and settings
            that gives them. Many clients give up at 60.
        isolation: "process" survives anything. "thread" shares memory with the server, but a
            call that overruns can only be abandoned.
        workers: How many calls run side by side.
        setup: A generator, plain or async, run once in each worker. What it yields is `ctx.state`.
        sandboxed: Its process runs in the sandbox, as `shell`'s does.
        takes_claim: It gains an argument `claim`, under which its workspace writes.
        reading_form: Keeps it in a read-only server, where it must refuse to write. The function
            narrows a copy of its schema, and returns the description to publish there.
        uses_settings: For a built-in tool, the fields of `ctx.settings` that it reads besides
            `read_only`. A change to any other does not restart its workers.
        command: For a tool that changes files by running a program: a function from its arguments
            to that command's text, or to None. The history records what such a call changed.
        always_load: On the `companion` surface, ask the client to keep it in the model's tool
            list, and not behind a tool search. It then costs tokens in every conversation.
        paths: For a built-in tool, the arguments that hold paths, such as "args.files", or a
            function that names them. If `cwd`, or else all of them, lie in an allowed worktree,
            that is the call's project.
    """
    if function is not None and not callable(function):
        raise TypeError(f"@tool takes keyword arguments only. Write @tool(name={function!r}).")
    if isolation not in ("process", "thread"):
        raise ValueError(f'isolation must be "process" or "thread", not {isolation!r}.')
    if sandboxed and isolation == "thread":
        raise ValueError('Only a process can be sandboxed. Leave out isolation="thread".')
    if workers < 1:
        raise ValueError(f"workers must be 1 or more, not {workers}.")
    if not callable(timeout) and not timeout > 0:
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout}.")
    if setup is not None and not _yields(setup):
        raise TypeError(
            "setup must be a generator function: make the state, `yield` it, then clean up. "
            "Pass the function itself, as in setup=connect."
        )
    destructive, idempotent = destructive and not read_only, idempotent or read_only
    arguments = locals()
    options = Options._make(arguments[field] for field in Options._fields)

    def define(function: Callable[P, R]) -> Tool[P, R]:
        if not (name or hasattr(function, "__name__")):
            raise TypeError(f"{function!r} has no name. Pass a function, decorated only once.")
        return Tool(function, name or function.__name__, options)

    return define if function is None else define(function)


def _yields(function: Any) -> bool:
    """Whether it is a generator function, plain or async, without the cost of `inspect`."""
    function = getattr(function, "func", function)  # A partial.
    function = getattr(function, "__wrapped__", function)
    return hasattr(function, "__code__") and bool(function.__code__.co_flags & (0x20 | 0x200))
