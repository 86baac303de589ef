"""Paths in an entry. One in the user's file serves every project, trusted or not."""

import os
from collections.abc import Iterator
from pathlib import Path

from loom.cli.servers.configured import ServerTable
from loom.services.gateway.expand import PROJECT

_PROJECT = f"${{{PROJECT}}}"


def anchor_command(command: str, root: Path | None, cwd: str | None = None) -> str:
    """A path typed relative to here, restated from `root` if it lies there, or else in full."""
    command = os.path.expanduser(command)
    if "/" not in command or command.startswith(("/", "${")):
        return command
    path = Path(os.path.abspath(command))
    if root and path.is_relative_to(root):
        return f"{_PROJECT if cwd else '.'}/{path.relative_to(root)}"
    return str(path)


def pin_to_project(entry: ServerTable, root: Path) -> ServerTable:
    """An editor's entry whose paths into this project stay there when another is open."""

    def pin(word: str) -> str:
        return word.replace(f"{_PROJECT}/", f"{root}/")

    def place(path: str) -> str:
        """Editors take a relative path from the project's root."""
        return path if path.startswith(("~", "${")) else str(root / path)

    changed = dict(entry)
    if "args" in entry:
        changed["args"] = [pin(word) for word in entry["args"]]
    if "env" in entry:
        changed["env"] = {key: pin(value) for key, value in entry["env"].items()}
    if "cwd" in entry:
        changed["cwd"] = place(entry["cwd"].replace(_PROJECT, str(root)))
    if command := pin(entry.get("command", "")):
        changed["command"] = place(command) if "/" in command and "cwd" not in entry else command
    return changed


def user_scope_warnings(entry: ServerTable, root: Path | None) -> Iterator[str]:
    """What the user should know before this entry goes into their own settings file."""
    cwd, words = entry.get("cwd"), entry.get("args", [])
    given = entry.get("command", ""), *words, *entry.get("env", {}).values()
    if cwd and (_PROJECT in cwd or not cwd.startswith(("/", "~", "${"))):
        yield (
            "it starts in whichever project is open, trusted or not, and may run code that it "
            "finds there. Prefer --scope local."
        )
    elif any(_PROJECT in word for word in given):
        yield "it is given whichever project is open, trusted or not. It must run no code from it."
    for word in () if cwd else words:
        if _is_relative_path(word, root):
            yield (
                f"it starts in a folder of its own, where {word} means something else. Give the "
                f"full path, or '{_PROJECT}' for the open project."
            )


def _is_relative_path(word: str, root: Path | None) -> bool:
    names = word, f"{word.replace('.', '/')}.py"  # As in `python -m src.server`.
    return not os.path.isabs(word) and (
        word.split("/")[0] in (".", "..")
        or any(os.path.isfile(Path(start, name)) for start in ("", root or "") for name in names)
    )
