"""The process between Loom and one language server, which is its child and shares its sandbox.

The protocol is spoken here, so that no server's output can fill or stall Loom itself. After the
recipe, each message is an inquiry, and gets one answer. A fault is the last thing that it sends.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from loom.project.sandbox import kernel
from loom.services.languages import cache
from loom.services.languages.session import Session
from loom_supervisors.channel import Channel, ChannelClosed


def main(channel: Channel) -> None:
    def fail(reason: str) -> NoReturn:
        with suppress(ChannelClosed):
            channel.send({"fault": reason})
        os._exit(1)  # The keeper ends the server.

    with suppress(ChannelClosed):
        recipe = channel.receive()
        folder = Path(recipe["cache"])
        cache.prepare(folder)
        if recipe["sandboxed"]:
            kernel.enter({"writable": [recipe["cache"], os.devnull], "network": False})
        cache.link(folder, map(Path, recipe["linked"]))
        if recipe["server"] == "rust-analyzer":
            recipe["environment"] |= cache.link_rust_library(folder, recipe)
        session = Session(recipe, fail)
        while True:
            channel.send(session.answer(*channel.receive()))
    os._exit(0)
