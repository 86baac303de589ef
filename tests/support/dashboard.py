"""The real `loom dashboard`, and a browser that stays off the network."""

import json
import shutil
import subprocess
from contextlib import contextmanager

from support.command import LOOM

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def launch(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_OFFLINE)


@contextmanager
def dashboard(cwd, *arguments, env=None):
    """Gives the address that it prints. `env` replaces the test's environment."""
    command = [LOOM, "dashboard", *map(str, arguments)]
    with subprocess.Popen(command, cwd=cwd, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, "the dashboard did not start"
            yield address
        finally:
            process.kill()


def workers_of(wire, tool):
    tools = json.loads(wire.call("server_info"))["tree"]["children"][0]["children"]
    return [worker["pid"] for node in tools if node["id"] == tool for worker in node["children"]]
