"""What a check reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    state: Literal["ok", "warn", "FAIL", "skip"]
    text: str
    """Unless all is well, it ends with the repair."""


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str) -> Finding:
    return Finding("warn", text)


def failure(text: str) -> Finding:
    return Finding("FAIL", text)


def skipped(text: str) -> Finding:
    return Finding("skip", text)
