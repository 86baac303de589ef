"""`loom status`."""

import json
import time
from argparse import ArgumentParser, Namespace
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from loom.cli.parser import add_project
from loom.cli.terminal import printable
from loom.project.settings.places import require_root
from loom.services.control.client import servers

Node = dict[str, Any]

_REFRESH_SECONDS = 0.4
_COLOURS = {"running": "green", "busy": "cyan", "idle": "dim"} | dict.fromkeys(
    ("restarting", "starting", "indexing"), "yellow"
)


def configure(parser: ArgumentParser) -> None:
    add_project(parser, "show only this project's servers")
    parser.add_argument("--watch", action="store_true", help="keep it up to date, until Ctrl-C")
    parser.add_argument(
        "--json", action="store_true", help="for scripts; with --watch, a line each"
    )


def run(options: Namespace) -> int:
    root = options.project and str(require_root(options.project))

    def find_servers() -> list[Node]:
        # One that does not answer names no root, and may be this project's.
        return [server for server in servers() if not root or server.get("root", root) == root]

    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 200
    if options.watch and console.is_terminal and not options.json:
        with Live(_draw(find_servers()), console=console, screen=True, auto_refresh=False) as live:
            while True:
                time.sleep(_REFRESH_SECONDS)
                live.update(_draw(find_servers()), refresh=True)
    while True:
        if options.json:
            print(json.dumps(find_servers(), indent=None if options.watch else 2), flush=True)
        else:
            console.print(_draw(find_servers()))
        if not options.watch:
            return 0
        time.sleep(_REFRESH_SECONDS if options.json else 1)


def _draw(servers: list[Node]) -> RenderableType:
    if not servers:
        return Text("No Loom is serving. An editor starts one: see `loom install`.")
    parts: list[RenderableType] = []
    for server in servers:
        if server.get("unresponsive"):
            parts.append(Text(f"The Loom with pid {server['pid']} does not answer.\n", "red"))
            continue
        parts.append(
            Text.assemble((printable(server["root"] or "no project"), "bold"), _facts(server))
        )
        parts += [Text(printable(warning), "yellow") for warning in server["warnings"]]
        table = Table(box=None, pad_edge=False, header_style="dim")
        for title in "", "state", "pid", "restarts", "calls", "p50 ms", "p99 ms":
            table.add_column(
                title, justify="left" if title in ("", "state") else "right", no_wrap=True
            )
        table.add_column("last crash", overflow="fold")
        for name, state, *cells in _rows({**server["tree"], "pid": server["pid"]}, "", ""):
            colour = _COLOURS.get(state, "red")
            table.add_row(
                Text(name), Text(state, colour), *(Text(printable(cell)) for cell in cells)
            )
        parts += [table, Text()]
    return Group(*parts)


def _facts(server: Node) -> str:
    minutes = int(time.time() - server["started"]) // 60
    facts = [
        f"{server['name']} {server['version']} on {server['transport']}",
        *dict.fromkeys(call["client"] for call in server["calls"] if call["client"]),
        f"up {minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"up {minutes} min",
    ]
    if server["read_only"]:
        facts.append("read-only")
    return printable("  " + ", ".join(facts))


def _rows(node: Node, prefix: str, indent: str) -> list[list[str]]:
    """The table rows of a node and all below it. A tool's workers show as pids in its row."""
    is_tool = "calls" in node and "children" in node
    children = node.get("children", [])
    state, pids = node["state"], [node.get("pid")]
    if is_tool and state == "running":
        pids = [worker.get("pid") for worker in children]
        state = "busy" if any(w.get("busy") for w in children) else state if children else "idle"
    elif node.get("connected") is False:
        state = "connecting"
    elif node.get("answers", "ready") != "ready":
        state = node["answers"]
    restarts = max(node.get("restarts", 0), node.get("worker_restarts", 0))
    figures = [restarts, node.get("calls"), node.get("p50_ms"), node.get("p99_ms")]
    numbers = [" ".join(str(pid) for pid in pids if pid), *(str(each or "") for each in figures)]
    crash = node.get("last_restart") or node.get("last_exit") or ""
    rows = [[printable(prefix + node["id"]), state, *numbers, crash[:200]]]
    if is_tool:  # Under a shared pool come its tools.
        children = [{"state": "", **tool} for tool in node.get("tools", [])]
    for child in children:
        last = child is children[-1]
        rows += _rows(
            child, indent + ("└─ " if last else "├─ "), indent + ("   " if last else "│  ")
        )
    return rows
