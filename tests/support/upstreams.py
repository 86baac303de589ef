"""Settings for tests/support/upstream_server.py, and that server on a loopback port."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from loom.settings.places import user_file
from support.repos import write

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
