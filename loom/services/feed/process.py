"""The feed's process. It acts only when the server sends a message, so it idles at no cost.

The boot data is answered with the queue of inotify events, for `Lulls`. After that, a message is
a kind and its data. Each gets three things back: the answer, whether the index has more work, and
the index's status. A follower's request starts no work and leaves the status alone.
"""

import socket
from contextlib import suppress
from pathlib import Path

from loom_supervisors.channel import Channel, ChannelClosed
from loom_tools import Workspace
from loom_tools.feed.catalogue import Catalogue
from loom_tools.index.answers import Index
from loom_tools.system.heap import Shrinker


def main(channel: Channel) -> None:
    with suppress(ChannelClosed, ConnectionError):
        _, boot = channel.receive()
        workspace = Workspace(boot["root"], state="", scratch="", deny=boot["deny"])
        catalogue = Catalogue(workspace, boot["environment"], boot["watch"])
        index = None
        with socket.fromfd(channel.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as connection:
            socket.send_fds(connection, [b"\n"], catalogue.watches.descriptors())
        shrinker = Shrinker(channel.fileno())
        while True:
            answer = {}
            shrinker.shrink_if_idle()
            kind, data = channel.receive()
            if kind == "changes":
                answer = catalogue.changes(*data)
                answer["unwatched"] = None if answer["gaps"] else catalogue.unwatched()
                channel.send([answer, False, None])
                if index:
                    index.take_changes()
                continue
            if kind == "index":
                index = Index(workspace, Path(data), catalogue)
            elif index and kind == "search":
                answer = index.answer(**data)
            elif index:
                index.work()
            channel.send([answer, index and index.busy, index and index.status()])
