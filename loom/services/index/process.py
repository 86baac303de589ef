"""The indexer's process. It acts only when the server sends a message, so it idles at no cost.

After the boot data, a message is a search's request, or None to get on with the filters. Each gets
three things back: the answer, whether there is more work, and the status.

It joins a channel to `loom_tools.index`, which may not import the supervisors.
"""

from contextlib import suppress
from pathlib import Path

from loom_supervisors.channel import Channel, ChannelClosed
from loom_tools import Workspace
from loom_tools.feed.catalogue import Catalogue
from loom_tools.index.answers import Index


def main(channel: Channel) -> None:
    with suppress(ChannelClosed):
        boot = channel.receive()
        workspace = Workspace(boot["root"], state="", scratch="", deny=boot["deny"])
        index = Index(
            workspace,
            Path(boot["folder"]),
            Catalogue(workspace, boot["environment"], boot["watch"]),
        )
        channel.send([{}, index.busy, index.status()])
        while True:
            if request := channel.receive():
                answer = index.answer(**request)
            else:
                answer = {}
                index.work()
            channel.send([answer, index.busy, index.status()])
