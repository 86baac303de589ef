"""What the ports of test_port.py run."""

import json
import os
import signal
import stat
import subprocess
import sys

from loom_supervisors import ChannelClosed, Port, end_descendants


def echo(channel):
    try:
        while True:
            message = channel.receive()
            print("noise", flush=True)
            channel.send(message)
    except ChannelClosed:
        return


def last_words(channel):
    channel.send("bye")
    sys.exit(7)


def crash(channel):
    raise RuntimeError("boom")


def _sleepers():
    """Two descendants: a plain one, and an orphan in a session of its own."""
    plain = subprocess.Popen(["sleep", "60"])
    reader, writer = os.pipe()
    if (middle := os.fork()) == 0:
        os.write(writer, b"%d" % subprocess.Popen(["sleep", "60"], start_new_session=True).pid)
        os._exit(0)
    os.waitpid(middle, 0)
    return {"plain": plain.pid, "detached": int(os.read(reader, 20))}


def family(channel):
    channel.send({"keeper": os.getppid(), "child": os.getpid(), **_sleepers()})
    if os.environ.get("THEN") == "exit":
        os._exit(0)
    if os.environ.get("THEN") == "kill group":
        os.killpg(0, signal.SIGKILL)
    signal.pause()


def tidy(channel):
    pids = list(_sleepers().values())
    channel.send([pids, end_descendants()])
    echo(channel)


def stubborn(channel):
    signal.signal(signal.SIGTERM, lambda *_: os.write(1, b"TERM\n"))
    channel.send("ready")
    while True:
        signal.pause()


if __name__ == "__main__":  # An owner, which prints the pids under its port.
    port = Port("port_children:family")
    pids = port.receive()
    if "fork" in sys.argv and os.fork() == 0:
        sys.stdin.read()
        os._exit(0)
    print(*pids.values(), flush=True)
    sys.stdin.read()


def surroundings(channel):
    sockets = [name for name in os.listdir("/dev/fd") if _is_socket(int(name))]
    told = {"cwd": os.getcwd(), "env": dict(os.environ), "sockets": len(sockets)}
    channel.send(told | {"preloaded": "colorsys" in sys.modules})


def _is_socket(descriptor):
    try:
        return descriptor > 2 and stat.S_ISSOCK(os.fstat(descriptor).st_mode)
    except OSError:
        return False


def owner_of_forks():
    """Tells the pids of a spawner and of all under it, then waits to be killed."""
    from loom_supervisors import Spawner

    spawner = Spawner(["port_children"], dict(os.environ)).start()
    port = spawner.open_port("port_children:family", cwd="/", env=dict(os.environ))
    print(json.dumps({**port.receive(), "spawner": spawner.pid}), flush=True)
    signal.pause()
