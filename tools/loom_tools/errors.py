"""Expected failures. They are answers to the caller; any other exception is a crash."""

import errno
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal, get_args

ErrorKind = Literal[
    "invalid_input",
    "not_found",
    "no_match",
    "ambiguous",
    "already_exists",
    "outside_project",
    "denied",
    "read_only",
    "binary",
    "too_large",
    "parse_error",
    "stale",
    "claimed",
    "command_failed",
    "timeout",
    "crashed",
    "unavailable",
    "busy",
    "not_configured",
    "io_error",
]


class ToolError(Exception):
    """Fails one call. The message says what was wrong and what to try: a model acts on it.

    `advice` ends the message. Given apart, it can be replaced for a reader who has no tools.
    `facts` become the result's.
    """

    def __init__(
        self,
        message: str,
        kind: ErrorKind = "invalid_input",
        *,
        advice: str = "",
        facts: Mapping[str, object] = {},
    ) -> None:
        if kind not in get_args(ErrorKind):
            raise ValueError(
                f"{kind!r} is not an error kind. Write ToolError(message, kind), with one of: "
                + ", ".join(get_args(ErrorKind))
            )
        self.problem, self.advice, self.facts = message, advice, facts
        self.message = f"{message} {advice}" if advice else message
        super().__init__(self.message, kind)
        self.kind: ErrorKind = kind

    def __str__(self) -> str:
        return f"error[{self.kind}]: {self.message}"


_ADVICE: dict[int | None, tuple[ErrorKind, str]] = {
    errno.ENOENT: ("not_found", "Check the path, or find it with file_search."),
    errno.ENOTDIR: ("invalid_input", "A part of the path is a file where a folder is needed."),
    errno.EISDIR: ("invalid_input", "Name a file, or use directory_list."),
    errno.ELOOP: ("invalid_input", "The path holds a loop of symbolic links."),
    errno.ENAMETOOLONG: ("invalid_input", "Use a shorter name."),
    errno.EACCES: ("denied", "Check its owner and permissions."),
    errno.EPERM: ("denied", "Check its owner and permissions."),
    errno.ENOSPC: ("io_error", "Free some disk space and try again."),
    errno.EDQUOT: ("io_error", "Free some disk space and try again."),
}


@contextmanager
def os_errors(subject: str) -> Iterator[None]:
    """Turn an OSError inside the block into a ToolError about `subject`, usually a path."""
    try:
        yield
    except OSError as error:
        kind, advice = _ADVICE.get(error.errno, ("io_error", ""))
        raise ToolError(f"{subject}: {error.strerror or error}. {advice}".strip(), kind) from error
