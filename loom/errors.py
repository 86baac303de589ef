"""Failures that come before a tool runs."""

from collections.abc import Iterable
from difflib import get_close_matches

from loom_tools import ToolError


class SettingsError(Exception):
    """A flag, variable or settings file is wrong. The message names it and gives the repair."""


class UnknownTool(ToolError):
    def __init__(self, name: str, known: Iterable[str]) -> None:
        super().__init__(f"There is no tool {name[:80]!r}. {suggest(name, known)}", "not_found")


class InvalidArguments(ToolError):
    """The arguments fail the tool's schema. `details` has a `path` and a `message` a fault."""

    def __init__(self, message: str, details: list[dict[str, str]]) -> None:
        super().__init__(message)
        self.details = details


def suggest(typed: str, known: Iterable[str]) -> str:
    """A sentence with the nearest valid name, or with all of them if none is near."""
    names = list(known)
    if nearest := get_close_matches(typed[:80], names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Use one of: {', '.join(names)}." if names else "None is accepted."
