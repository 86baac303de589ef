"""The process between Loom and one language server, which is its child and shares its sandbox.

The protocol is spoken here, so that no server's output can fill or stall Loom itself. After the
recipe, each message is an inquiry, and gets one answer. A fault is the last thing that it sends.
"""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from loom.project.sandbox import kernel
from loom.services.languages.session import Session
from loom_supervisors.channel import Channel, ChannelClosed

_CACHE_SECONDS = 30 * 24 * 3600


def main(channel: Channel) -> None:
    def fail(reason: str) -> NoReturn:
        with suppress(ChannelClosed):
            channel.send({"fault": reason})
        os._exit(1)  # The keeper ends the server.

    with suppress(ChannelClosed):
        recipe = channel.receive()
        _prepare_cache(Path(recipe["cache"]), recipe["linked"])
        if recipe["sandboxed"]:
            kernel.enter({"writable": [recipe["cache"], os.devnull], "network": False})
        session = Session(recipe, fail)
        while True:
            channel.send(session.answer(*channel.receive()))
    os._exit(0)


def _prepare_cache(cache: Path, linked: list[str]) -> None:
    """Make this server's folder, and remove those of servers that have not started for long."""
    cache.mkdir(parents=True, exist_ok=True)
    os.utime(cache)
    for target in map(Path, linked):
        (cache / target.name).unlink(missing_ok=True)
        with suppress(FileExistsError):  # Another Loom serves this project too.
            (cache / target.name).symlink_to(target)
    for other in cache.parent.iterdir():
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > _CACHE_SECONDS:
                shutil.rmtree(other)
