"""The real `loom dashboard`, and a browser that stays off the network."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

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


def get(address, path, method="GET", **headers):
    url = urlsplit(address)
    headers = {"Authorization": f"Bearer {url.fragment.partition('=')[2]}"} | headers
    connection = HTTPConnection(url.netloc, timeout=20)
    connection.request(method, path, headers=headers)
    answer = connection.getresponse()
    answer.text = answer.read().decode()
    connection.close()
    return answer


def api_of(address):
    return "/api/" + json.loads(get(address, "/api/servers").text)["projects"][0]["id"]


def workers_of(wire, tool):
    tools = json.loads(wire.call("server_info"))["tree"]["children"][0]["children"]
    return [worker["pid"] for node in tools if node["id"] == tool for worker in node["children"]]
