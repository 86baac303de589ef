"""Settings for tests/support/upstream_server.py, and that server on a loopback port."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from loom.project.settings.places import user_file
from support.repos import write
from support.wire import text_of

SCRIPT = str(Path(__file__).with_name("upstream_server.py"))


def local(name, *flags, **fields):
    return {"name": name, "command": sys.executable, "args": [SCRIPT, "stdio", *flags], **fields}


@contextmanager
def remote(kind, port=0):
    """Gives its process and its URL."""
    command, env = [sys.executable, SCRIPT, kind], os.environ | {"PORT": str(port)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as process:
        try:
            yield process, f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
        finally:
            process.kill()


def toml(*servers):
    def spell(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{json.dumps(k)} = {spell(v)}" for k, v in value.items()) + "}"
        return json.dumps(value)

    return f"mcp.servers = [{', '.join(map(spell, servers))}]\n"


def configure(*servers):
    """In the user's own file, which needs no trust."""
    write(user_file().parent, {user_file().name: toml(*servers)})


def relayed(wire):
    """The upstreams' tools in Loom's list, by name."""
    tools = wire.ask("tools/list")["result"]["tools"]
    return {tool["name"]: tool for tool in tools if "_meta" in tool}


def node_of(wire, name):
    """What `server_info` says of an upstream."""
    waiting = [json.loads(wire.call("server_info"))["tree"]]
    for node in waiting:
        if node["id"] == name:
            return node
        waiting += node.get("children", [])
    return {}


def kill_during(wire, server, tool, /, **arguments):
    """Kill a local upstream with a call in flight, which must fail. Returns the dead pid."""
    pid = node_of(wire, server)["pid"]
    os.kill(pid, signal.SIGSTOP)  # So that no call is too quick.
    id = wire.begin(tool, **arguments)
    wire.call("server_info")  # The router takes calls in order.
    os.kill(pid, signal.SIGKILL)
    assert text_of(wire.answer(id)).startswith(f"error[crashed]: The server {server} ended")
    return pid
