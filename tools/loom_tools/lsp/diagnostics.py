"""A language server's diagnostics, as problems that each print as one line."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from loom_tools.api.requests import Data
from loom_tools.lsp.asking import Question
from loom_tools.lsp.positions import about_file
from loom_tools.text.encoding import printable

_SEVERITIES = {1: "error", 2: "warning"}
_LONGEST_MESSAGE = 300


class Problem(NamedTuple):
    path: str
    """As it is shown."""
    line: int
    """The first is 1."""
    severity: str
    """`error` or `warning`."""
    message: str
    code: str

    def __str__(self) -> str:
        message = self.message
        if len(message) > _LONGEST_MESSAGE:
            message = f"{message[:_LONGEST_MESSAGE]}…"
        code = f" [{self.code}]" if self.code else ""
        return printable(f"{self.path}:{self.line}: {self.severity}: {message}{code}")


def question_for(path: str | os.PathLike[str]) -> Question:
    """The question whose result's `items` are the diagnostics of a file, by its absolute path."""
    return about_file("diagnostic", path)


def problems_in(name: str, items: Iterable[Data]) -> list[Problem]:
    """The errors and warnings among one file's diagnostics, by line. Hints are left out."""
    return sorted(
        Problem(
            name,
            item["range"]["start"]["line"] + 1,
            severity,
            " ".join(item["message"].strip().partition("\n\n")[0].split()),
            str(item.get("code") or ""),
        )
        for item in items
        if (severity := _SEVERITIES.get(item.get("severity") or 1))
    )
