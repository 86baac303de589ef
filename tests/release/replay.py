"""Calls that are made alike when the release is recorded and when a later Loom is tested."""

import json
import shutil
import sys
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from loom import Context, Server, tool
from release.pinned import read_tree, write_tree

UPSTREAM_VARIABLES = {
    "SAMPLE_PYTHON": sys.executable,
    "SAMPLE_UPSTREAM": str(Path(__file__).with_name("upstream.py")),
}


def plan_outcome(running, root, tree, arguments):
    """The files that a plan changes in a fresh copy of `tree`. A deleted one is None."""
    for path in root.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    write_tree(root, tree)
    running.call("execute_plan", **arguments)
    after = read_tree(root)
    return {name: after.get(name) for name in tree | after if after.get(name) != tree.get(name)}


def settings_in_force(root):
    """The settings that a tool or a client can see."""

    @tool(read_only=True, isolation="thread")
    def look(ctx: Context) -> dict:
        """Report the settings."""
        return {
            "mcp.surface": ctx.host.info()["surface"],
            "mcp.read_only": ctx.settings.read_only,
            "shell.timeout_ms": ctx.settings.shell_timeout_ms,
            "shell.network": ctx.settings.network,
            **{f"model.{key}": value for key, value in ctx.settings.model.items()},
        }

    with Server(project=root, tools=[look]).start() as running:
        return running.call("look")


def fetch(url, headers=None):
    return build_opener(ProxyHandler({})).open(Request(url, headers=headers or {}), timeout=20)


def dashboard_answers(address, change, decision):
    """What each route under /api answers, at the address that `loom dashboard` printed."""
    base, _, token = address.partition("#token=")

    def get(route):
        with fetch(f"{base}api/{route}", {"Authorization": f"Bearer {token}"}) as response:
            return json.load(response)

    answers = {"servers": get("servers")}
    project = answers["servers"]["projects"][0]["id"]
    for route in (
        "changes",
        f"change?id={change}",
        "decisions",
        f"decision?id={decision}",
        "search?text=cents",
    ):
        answers[route.partition("?")[0]] = get(f"{project}/{route}")
    return answers


def keys_of(data, path=""):
    """The path of every key in some JSON data, such as `files[].name`."""
    if isinstance(data, list):
        return {key for each in data for key in keys_of(each, f"{path}[]")}
    if not isinstance(data, dict):
        return set()
    paths = {f"{path}.{key}".lstrip("."): value for key, value in data.items()}
    return set(paths).union(*(keys_of(value, inner) for inner, value in paths.items()))
