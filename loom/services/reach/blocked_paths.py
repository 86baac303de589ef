"""Guessing from a command and its output where the sandbox kept it from writing.

A guess is only ever put to the user, so a command that prints a false one gains nothing.
"""

import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from loom_tools.commands.sandbox_hints import PUSH_REFUSED, REFUSED

_PATH = re.compile(
    r"""(?<!\w)['"`\u2018](?P<quoted>[^'"`\u2019\n]+)['"`\u2019]"""
    r"|(?:^|: )(?P<between_colons>(?:\.\.?)?/[^:\n]+)(?=: )"
    r"|(?<![\w/:.])(?P<bare>(?:\.\.)?/[^\s:'\"`,;()]+)"
)
_MAKES_A_FOLDER = re.compile(r"(?i)mkdir|makedirs|director|\bdir\b")
_REMOVES = re.compile(r"(?i)\b(?:remove|delete|unlink|rmdir)\b")
_LINES_AROUND = 3
_TAKE_A_VALUE = ("-b", "-B", "--reason")


class Blocked(NamedTuple):
    path: str
    """A real path, which may not exist."""
    is_folder: bool


def blocked_paths(output: str, folder: str) -> Iterator[Blocked]:
    """The paths that the output's refusals name, last refusal first. `folder` is the command's."""
    if re.search(PUSH_REFUSED, output):
        for remote in re.findall(r"(?m)^To (?:file://)?([^:\n]+?)\r?$", output):
            path = _real(folder, remote)
            for each in filter(os.path.isdir, (f"{path}/.git", path, f"{path}.git")):
                yield Blocked(each, True)
    lines = [line[:2000] for line in output.splitlines()]
    refusals = [n for n, line in enumerate(lines) if re.search(REFUSED, line)]
    for n in refusals[::-1][:20]:
        before = lines[max(0, n - _LINES_AROUND) : n]
        is_folder = any(map(_MAKES_A_FOLDER.search, [*before, lines[n]]))
        # cargo and uv give the path, and the cause on a later line.
        causes = before[::-1] if any("Caused by" in line for line in [*before, lines[n]]) else []
        for line in lines[n], *causes:
            for found in reversed(list(_PATH.finditer(line))):
                name = found[found.lastgroup or 0]
                is_the_speaker = (
                    found.start() == 0 and os.path.basename(os.path.dirname(name)) == "bin"
                )
                if "\0" not in name and not is_the_speaker:
                    # Git replaces a file by way of a new one, so the file alone would not do.
                    path = _real(folder, f"{name}.lock" if "could not lock" in line else name)
                    # To remove something is to write to the folder that holds it.
                    is_removal = _REMOVES.search(line[: found.start()])
                    yield Blocked(os.path.dirname(path) if is_removal else path, is_folder)


def new_worktree(command: str, folder: str) -> str | None:
    """Where a command that starts with `git worktree add` would put it, if that is plain to see.

    Git makes the branch before the folder, so after a refusal the same command would fail again.
    """
    if not (start := re.match(r"\s*git +worktree +add +([^;&|<>\n]+)", command)):
        return None
    try:
        words = iter(shlex.split(start[1]))
    except ValueError:
        return None
    for word in words:
        if word in _TAKE_A_VALUE:
            next(words, None)
        elif not word.startswith("-"):
            return None if re.search(r"[$`*?{\0]", word) else _real(folder, word)
    return None


def _real(folder: str, name: str) -> str:
    folder, name = (text.encode(errors="replace").decode() for text in (folder, name))
    return os.path.realpath(os.path.join(folder, os.path.expanduser(name)))
