"""A job's process: it enters the sandbox, then becomes the command."""

import os
import signal

from loom.project.sandbox import kernel
from loom_supervisors.channel import Channel


def main(channel: Channel) -> None:
    grants, argv, folder, environment = channel.receive()
    kernel.enter(grants)
    channel.send("ready")
    os.dup2(1, 0)  # The terminal that the server reads is the one that it types at.
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.chdir(folder)
        os.execve(argv[0], argv, environment)
    except (OSError, ValueError) as error:
        print(f"The command could not be started: {error}", flush=True)
        os._exit(127)
