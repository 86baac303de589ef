"""What an exception from a tool becomes: an answer if the tool declared it, and else a crash.

A declared one gives its class and message as `invalid_input`, or for an OSError, as the kind that
fits.
"""

from collections.abc import Sequence

from loom_tools import ErrorKind, ToolError

_KINDS: dict[type[Exception], ErrorKind] = {
    FileNotFoundError: "not_found",
    FileExistsError: "already_exists",
    PermissionError: "denied",
    TimeoutError: "timeout",
    OSError: "io_error",
}


class Crash(Exception):
    """The first line says what happened. A traceback may follow."""


class SetupCrash(Crash):
    """A worker's `setup` failed, so the tool's function did not run."""


def summary(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:2000]


def as_answer(error: Exception, declared: Sequence[type[Exception]]) -> ToolError | None:
    """None if it is not declared. A group, as from a TaskGroup, counts if all its members do."""
    errors = _members(error)
    if not all(isinstance(each, tuple(declared)) for each in errors):
        if not isinstance(error, tuple(declared)):
            return None
        errors = [error]
    kinds = (kind for cause, kind in _KINDS.items() if isinstance(errors[0], cause))
    text = "\n".join(f"{type(each).__name__}: {each}".removesuffix(": ") for each in errors)
    return ToolError(text, next(kinds, "invalid_input"))


def suggest_declaring(error: Exception, declared: Sequence[type[Exception]]) -> None:
    """Add a line to its traceback, which goes to the log and not to the client."""
    kind = next(type(each) for each in _members(error) if not isinstance(each, tuple(declared)))
    is_local = kind.__module__ == "builtins" or kind.__module__.endswith("__")
    name = kind.__qualname__ if is_local else f"{kind.__module__}.{kind.__qualname__}"
    error.add_note(
        f"If this is an answer and not a bug, pass errors=({name},) to @tool or Server. "
        "The worker and its state then live on."
    )


def _members(error: Exception) -> list[Exception]:
    if isinstance(error, ExceptionGroup):
        return [member for each in error.exceptions for member in _members(each)]
    return [error]
