"""Which running servers belong to the editor that ran a hook."""

import os
from contextlib import suppress
from pathlib import Path

from loom.project.scratch import running_folder
from loom_tools.system.locks import is_locked

ROOT_FILE, READ_ONLY_FILE = "root", "read-only"
"""In a server's scratch folder: its project's path, and a mark that it is read-only."""

_LAUNCHERS = {"sh", "bash", "dash", "zsh", "fish", "ksh", "env", "timeout", "uv", "uvx", "loom"}


def is_own_server(hook: int, scratch: str) -> bool:
    """Whether the server descends from the editor: the hook's first ancestor that is no shell."""
    import psutil

    with suppress(psutil.Error, ValueError):
        editor = psutil.Process(hook).parent()
        while editor and editor.name() in _LAUNCHERS:
            editor = editor.parent()
        server = psutil.Process(int(os.path.basename(scratch).partition("-")[0]))
        return bool(editor and editor.pid > 1 and editor in server.parents())
    return False


def has_read_only_server(hook: int, root: Path) -> bool:
    """Whether the editor's server is read-only: its one for this project, or else any."""
    if not any(running_folder().glob(f"*/{READ_ONLY_FILE}")):
        return False
    here: list[bool] = []
    elsewhere: list[bool] = []
    for card in running_folder().glob(f"*/{ROOT_FILE}"):
        with suppress(OSError):
            if is_locked(card.parent) and is_own_server(hook, str(card.parent)):
                is_here = card.read_bytes() == os.fsencode(root)
                (here if is_here else elsewhere).append(card.with_name(READ_ONLY_FILE).exists())
    return any(here or elsewhere)
