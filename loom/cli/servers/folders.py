"""Paths in an entry. One in the user's file serves every project, trusted or not."""

import os
from collections.abc import Iterator
from pathlib import Path

from loom.cli.servers.known import Entry
from loom.gateway.expand import PROJECT

_PROJECT = f"${{{PROJECT}}}"


def anchored(command: str, root: Path | None) -> str:
    """A path typed relative to here, restated from `root` if it lies there, or else in full."""
    command = os.path.expanduser(command)
    if "/" not in command or command.startswith(("/", "${")):
        return command
    path = Path(os.path.abspath(command))
    return f"./{path.relative_to(root)}" if root and path.is_relative_to(root) else str(path)


def pinned(entry: Entry, root: Path | None) -> Entry:
    """An editor's entry whose paths into this project stay there when another is open."""

    def pin(word: str) -> str:
        return word.replace(f"{_PROJECT}/", f"{root}/") if root else word

    changed = dict(entry)
    if "args" in entry:
        changed["args"] = [pin(word) for word in entry["args"]]
    if "cwd" in entry:
        here = os.path.abspath(os.path.expanduser(cwd := pin(f"{entry['cwd']}/")))
        changed["cwd"] = entry["cwd"] if "${" in cwd else here
    if "command" in entry:
        command = pin(entry["command"])
        changed["command"] = command if "cwd" in entry else anchored(command, None)
    return changed


def remarks(entry: Entry) -> Iterator[str]:
    """What its user should know before it goes into the user's own file."""
    cwd = entry.get("cwd")
    if cwd and (_PROJECT in cwd or not cwd.startswith(("/", "~", "${"))):
        yield (
            "it starts in whichever project is open, trusted or not, and may run code that it "
            "finds there. Prefer --scope local."
        )
    elif any(_PROJECT in word for word in (entry.get("command", ""), *entry.get("args", []))):
        yield "it is given whichever project is open, trusted or not. It must run no code from it."
    for word in () if cwd else entry.get("args", []):
        if not os.path.isabs(word) and (os.path.isfile(word) or word.split("/")[0] in (".", "..")):
            yield (
                f"it starts in a folder of its own, where {word} means something else. Give the "
                f"full path, or '{_PROJECT}' for the open project."
            )
