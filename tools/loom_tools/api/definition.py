"""`@tool`: a typed function with a docstring, and how it should be run."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar, overload

from loom_tools.api.context import ToolSettings
from loom_tools.api.fields import call_plainly
from loom_tools.api.tool_pool import Isolation as Isolation
from loom_tools.api.tool_pool import Setup as Setup
from loom_tools.api.tool_pool import ToolPool, check_worker_options, taken_from

P = ParamSpec("P")
R = TypeVar("R")

Timeout = float | Callable[[Mapping[str, Any], ToolSettings], float]
Errors = type[Exception] | Sequence[type[Exception]]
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
    errors: Sequence[type[Exception]] = ()
    pool: str | None = None
    """The name of the ToolPool that the options of its workers came from."""
    setup_timeout: float | None = None
    keep_alive: bool | float | None = None
    preload: bool = False
    memory_mb: float | None = None
    description: str | None = None
    structured: bool = False


class Tool(Generic[P, R]):
    """A function that a server can publish. Calling it calls the function, unsupervised."""

    def __init__(self, function: Callable[P, R], name: str, options: Options) -> None:
        self.function = function
        self.name = name
        self.options = options
        self.__doc__ = function.__doc__

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return call_plainly(self.function, args, kwargs)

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
    description: str | None = ...,
    structured: bool = ...,
    errors: Errors = ...,
    pool: ToolPool | None = ...,
    setup_timeout: float | None = ...,
    keep_alive: bool | float | None = ...,
    preload: bool = ...,
    memory_mb: float | None = ...,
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
    description: str | None = None,
    structured: bool = False,
    errors: Errors = (),
    pool: ToolPool | None = None,
    setup_timeout: float | None = None,
    keep_alive: bool | float | None = None,
    preload: bool = False,
    memory_mb: float | None = None,
) -> Any:
    """Make a tool of a function. Its docstring describes it; an `Args:` section, its parameters.

    Args:
        name: The published name, if not the function's.
        description: What clients are told of it, if not its docstring.
        structured: Publish its return annotation as `outputSchema`, hold each value to that, and
            send the value as `structuredContent`.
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
            If it has a parameter, that is the server's `config`.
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
        errors: The exceptions that are answers, as a ToolError is. The worker lives on.
        pool: Workers that it shares with other tools. They set the options that concern workers.
        setup_timeout: Seconds that `setup` may take. By default `timeout`, and 30 more in a
            process.
        keep_alive: Seconds for which an idle worker and its state are kept, or True for ever.
            By default 300, and for ever with `preload`.
        preload: Start a worker with the server, and again if a call has cost it one. A failure is
            logged, and the next call tries again.
        memory_mb: The resident memory, in MiB, past which a worker is ended and its call fails.
    """
    if function is not None and not callable(function):
        raise TypeError(f"@tool takes keyword arguments only. Write @tool(name={function!r}).")
    if not callable(timeout) and not timeout > 0:
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout}.")
    destructive, idempotent = destructive and not read_only, idempotent or read_only
    errors = error_classes(errors)
    arguments = dict(locals())
    if pool is not None:
        arguments |= taken_from(pool, arguments)
    check_worker_options(arguments)
    options = Options._make(arguments[field] for field in Options._fields)

    def define(function: Callable[P, R]) -> Tool[P, R]:
        if not (name or hasattr(function, "__name__")):
            raise TypeError(f"{function!r} has no name. Pass a function, decorated only once.")
        return Tool(function, name or function.__name__, options)

    return define if function is None else define(function)


def error_classes(given: Errors) -> tuple[type[Exception], ...]:
    """The value of `errors=`, which like `except` takes one class or several."""
    classes: tuple[Any, ...] = tuple(given) if isinstance(given, tuple | list) else (given,)
    for each in classes:
        if not (isinstance(each, type) and issubclass(each, Exception)):
            raise TypeError(
                f"errors= takes subclasses of Exception, not {each!r}. "
                "Write errors=(ValueError, KeyError)."
            )
    return classes
