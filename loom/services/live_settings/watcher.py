"""Live settings: the actor that reloads them when one of their files changes."""

import os
import threading
from functools import partial
from pathlib import Path

from loom.dispatch.reloader import Reloader
from loom.dispatch.service import Service
from loom.dispatch.tool_pools import ToolPools
from loom_supervisors import Actor, Backoff, ChildSpec

_STEP_MS = 100
"""How long a burst of changes must be quiet, so that a save is read whole."""
_FIRST_LOOK = 0.5
"""Seconds from start until the watch is set up, which leaves the CPU to the first requests."""


class LiveSettings(Service):
    def __init__(self, reloader: Reloader, pools: ToolPools) -> None:
        self._start = partial(Watcher, reloader, pools)

    def child_spec(self) -> ChildSpec:
        return ChildSpec("settings", self._start, shutdown=0.5, backoff=Backoff())


class Watcher(Actor):
    """It watches folders, so a save by rename counts, as does a file that did not exist."""

    def __init__(self, reloader: Reloader, pools: ToolPools) -> None:
        super().__init__()
        self._reloader = reloader
        self._pools = pools
        self._files: set[str] = set()
        self._folders: set[str] = set()
        self._listener: threading.Thread | None = None
        self._stop = threading.Event()

    def on_start(self) -> None:
        self.own(self._unwatch)
        self._reloader.request = lambda seconds: self.send_after(seconds, "changed")
        self.send_after(_FIRST_LOOK, "changed")

    def on_message(self, message: str | Exception) -> None:
        if isinstance(message, Exception):
            raise message
        if message == "replaced":  # The kernel's watch went with the old folder.
            self._folders = set()
        if message != "retire":
            self._reloader.reload()
            self._watch(self._reloader.sources())
        if self._pools.retire():
            self.send_after(0.25, "retire")

    def _watch(self, files: list[Path]) -> None:
        files += [Path(os.path.realpath(file)) for file in files]
        # A missing folder is waited for in its nearest ancestor, where its making is the event.
        self._files = {str(path) for file in files for path in (file, *file.parents)}
        folders = {str(next(filter(os.path.isdir, file.parents))) for file in files}
        if folders != self._folders:
            self._unwatch()
            self._folders, self._stop = folders, threading.Event()
            self._listener = threading.Thread(
                target=self._listen, args=(folders, self._stop), name="watch", daemon=True
            )
            self._listener.start()

    def _unwatch(self) -> None:
        self._stop.set()
        if self._listener:  # A thread that is in Rust when Python exits can abort the process.
            self._listener.join(1)

    def _listen(self, folders: set[str], stop: threading.Event) -> None:
        try:
            import watchfiles

            batches = watchfiles.watch(
                *folders,
                watch_filter=None,
                debounce=500,
                step=_STEP_MS,
                stop_event=stop,
                rust_timeout=1000,
                yield_on_timeout=True,
                recursive=False,
                ignore_permission_denied=True,
            )
            # The first batch, even if empty, covers what changed before the watch was in place.
            for number, batch in enumerate(batches):
                if any(
                    path in folders and how != watchfiles.Change.modified for how, path in batch
                ):
                    self.tell("replaced")
                elif number == 0 or any(path in self._files for _, path in batch):
                    self.tell("changed")
                if not self.alive:
                    return
        except Exception as error:
            # A name that is not UTF-8 ends the watch, though it is no settings file.
            self.tell("replaced" if str(error).startswith("Unable to decode path") else error)
