"""The fields of the `git` tool's `args`, and the checks that need no repository.

`file` and `files` are interchangeable, and `lines` may be a range or one number.
"""

import os
import re
from collections.abc import Sequence
from typing import Annotated, Literal, TypedDict

from loom_tools import AtLeast, ToolError, Workspace
from loom_tools.text.wording import abridged

_MOST_NAMED = 10


class Args(TypedDict, total=False):
    files: list[str]
    file: str
    message: str
    staged: bool
    count: Annotated[int, AtLeast(1)]
    ref: str
    name: str
    create: bool
    lines: str
    search: str
    stat: bool
    action: Literal["push", "list", "show", "apply", "pop"]


def files(workspace: Workspace, args: Args) -> list[str]:
    """The project-relative names of `file` and `files`, which every operation takes alike."""
    typed = [args.get("file", ""), *args.get("files", [])]
    return list(dict.fromkeys(project_name(workspace, path) for path in typed if path))


def project_name(workspace: Workspace, path: str) -> str:
    """What git calls `path`, if the workspace allows it. Git tracks a link, not its target."""
    real = workspace.resolve(path)
    if real != workspace.root and os.path.islink(workspace.root / path):
        folder, link = os.path.split(path.rstrip("/"))
        real = workspace.resolve(folder) / link
    if not real.is_relative_to(workspace.root):
        raise ToolError(f"{path} is outside the project. Use a path inside it.", "outside_project")
    return workspace.relative(real)


def stash_ref(args: Args) -> str:
    """The stash that `ref` names. As in `git stash`, a number counts from the latest."""
    ref = args.get("ref", "0")
    return f"stash@{{{ref}}}" if ref.isdecimal() else ref


def listed(names: Sequence[str]) -> str:
    """Names for a message, which stays short however many there are."""
    return abridged(names, _MOST_NAMED)


def line_range(lines: str) -> str:
    """`10-20` or `10`, in the form that git's -L takes."""
    found = re.fullmatch(r"\s*([1-9][0-9]*)(?:\s*(?:[-,:]|\.\.)\s*([1-9][0-9]*))?\s*", lines)
    if not found:
        raise ToolError(f'lines {lines!r} is not a range. Count from 1: "10-20", or "10" for one.')
    return f"{found[1]},{found[2] or found[1]}"
