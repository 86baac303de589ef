"""`ToolPool`, and the options of `@tool` that concern its workers rather than its calls."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any, Literal

Isolation = Literal["process", "thread"]
Setup = Callable[
    ...,
    Iterator[Any]
    | AsyncIterator[Any]
    | AbstractContextManager[Any]
    | AbstractAsyncContextManager[Any],
]

WORKER_DEFAULTS: Mapping[str, Any] = {
    "isolation": "process",
    "workers": 4,
    "setup": None,
    "sandboxed": False,
    "setup_timeout": None,
    "keep_alive": None,
    "preload": False,
    "memory_mb": None,
}
"""The options that all the tools of a pool have in common, with the defaults of `@tool`."""


class ToolPool:
    """Workers that several tools share, with what `setup` made in them: `@tool(pool=database)`.

    The options are those of `@tool`. There is one worker by default, and so one state.
    """

    def __init__(
        self,
        name: str,
        *,
        setup: Setup | None = None,
        workers: int = 1,
        isolation: Isolation = "process",
        sandboxed: bool = False,
        setup_timeout: float | None = None,
        keep_alive: bool | float | None = None,
        preload: bool = False,
        memory_mb: float | None = None,
    ) -> None:
        if not (isinstance(name, str) and name):
            raise TypeError('A pool needs a name first. Write ToolPool("database", setup=connect).')
        arguments = locals()
        self.name = name
        self.worker_options = {key: arguments[key] for key in WORKER_DEFAULTS}
        check_worker_options(self.worker_options)

    def __repr__(self) -> str:
        return f"<pool {self.name}>"


def taken_from(pool: object, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The options that a tool gets from its pool. It may not set another value for one."""
    if not isinstance(pool, ToolPool):
        raise TypeError(
            f'pool takes a ToolPool, not {pool!r}. Write database = ToolPool("database", '
            "setup=connect), then @tool(pool=database)."
        )
    for key, default in WORKER_DEFAULTS.items():
        if arguments[key] not in (default, pool.worker_options[key]):
            raise ValueError(
                f"{key} is the same for all the tools of a pool. "
                f"Move it to ToolPool({pool.name!r}, {key}=...)."
            )
    return {**pool.worker_options, "pool": pool.name}


def check_worker_options(options: Mapping[str, Any]) -> None:
    isolation, setup = options["isolation"], options["setup"]
    if isolation not in ("process", "thread"):
        raise ValueError(f'isolation must be "process" or "thread", not {isolation!r}.')
    if options["sandboxed"] and isolation == "thread":
        raise ValueError('Only a process can be sandboxed. Leave out isolation="thread".')
    if options["memory_mb"] is not None and isolation == "thread":
        raise ValueError('Only a process has memory of its own. Leave out isolation="thread".')
    if options["workers"] < 1:
        raise ValueError(f"workers must be 1 or more, not {options['workers']}.")
    if setup is not None and not _yields(setup):
        raise TypeError(
            "setup must be a generator function: make the state, `yield` it, then clean up. "
            "Pass the function itself, as in setup=connect."
        )
    if options["setup_timeout"] is not None and setup is None:
        raise ValueError("setup_timeout limits a setup. Add setup=, or leave it out.")
    for key, expected in ("setup_timeout", "seconds"), ("memory_mb", "MiB"):
        if options[key] is not None and not _is_amount(options[key]):
            raise ValueError(
                f"{key} must be a positive number of {expected}, not {options[key]!r}."
            )
    keep_alive = options["keep_alive"]
    if not (keep_alive is None or isinstance(keep_alive, bool) or _is_amount(keep_alive)):
        raise ValueError(
            f"keep_alive must be True or a positive number of seconds, not {keep_alive!r}."
        )
    if not isinstance(options["preload"], bool):
        raise ValueError(f"preload must be True or False, not {options['preload']!r}.")


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 < value < 1e9


def _yields(function: Any) -> bool:
    """Whether it is a generator function, plain or async, without the cost of `inspect`."""
    function = getattr(function, "func", function)  # A partial.
    function = getattr(function, "__wrapped__", function)
    return hasattr(function, "__code__") and bool(function.__code__.co_flags & (0x20 | 0x200))
