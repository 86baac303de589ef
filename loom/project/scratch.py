"""A server's private temporary folder."""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from loom.errors import SettingsError
from loom.project.settings.places import state_folder
from loom_tools.system.locks import is_locked, lock


class Scratch:
    """Locked while its server lives, so that the next one can remove what `kill -9` left.

    Not in the temp folder, where a sandboxed command could plant a link for a file tool to follow.
    """

    def __init__(self) -> None:
        try:
            state_folder().mkdir(0o700, parents=True, exist_ok=True)
            running_folder().mkdir(exist_ok=True)
            self.path = tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=running_folder())
        except OSError as error:
            raise SettingsError(
                f"Loom cannot keep its state in {state_folder()}: {error.strerror}. "
                "Point XDG_STATE_HOME at a folder that it can write to."
            ) from error
        self._lock = os.open(self.path, os.O_DIRECTORY)
        lock(self._lock)
        self.output = f"{self.path}/output"
        """The part that sandboxed workers may write to."""
        os.mkdir(self.output)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        os.close(self._lock)


def sweep() -> None:
    for folder in running_folder().glob("*"):
        with suppress(OSError):
            # A folder that was made just now may not have its lock yet.
            if folder.lstat().st_mtime < time.time() - 60 and not is_locked(folder):
                shutil.rmtree(folder)


def running_folder() -> Path:
    return state_folder() / "running"
