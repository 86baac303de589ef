"""The history's process. It acts only when the server sends a message, so it idles at no cost.

After the boot data, a message is the feed's latest changes or None, a method of the recorder or
None, and that method's arguments.
"""

from contextlib import suppress
from functools import partial

from loom_supervisors.channel import Channel, ChannelClosed
from loom_tools import Workspace
from loom_tools.history.database import Limits
from loom_tools.history.recorder import Recorder
from loom_tools.system.heap import Shrinker


def main(channel: Channel) -> None:
    with suppress(ChannelClosed):
        boot = channel.receive()
        workspace = partial(Workspace, **boot["workspace"])
        limits = Limits(*boot["limits"])
        recorder = Recorder(workspace, limits, boot["own_folders"], boot["environment"])
        shrinker = Shrinker(channel.fileno())
        while True:
            changes, method, arguments = channel.receive()
            if changes:
                recorder.coverage.follow(*changes)
            channel.send(recorder.answer(method, arguments) if method else {})
            del changes
            shrinker.shrink_if_idle()
