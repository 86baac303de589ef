"""Starting the real server as an editor does, and calling it."""

import json
import os
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from loom.cli.doctor.findings import Finding, failure, ok, skipped, warning
from loom.project.sandbox.policy import Sandbox
from loom.project.settings.load import Loaded
from loom.services.control import client as control
from loom.services.gateway.names import INSIDE_A_GATEWAY
from loom.version import __version__

_SECONDS = 60
_CALLS: dict[str, dict[str, str]] = {"directory_list": {}, "shell": {"command": "true"}}
_INSTEAD = {"decision_query": {"query_type": "active_goals"}}
"""The call that counts where none of those is offered, as on the companion surface."""
_SEE = "Run `loom mcp -v` to see its log."
# For settings that say HTTP: the port may be taken by the very server that they describe.
_ON_STDIO = "from loom import Server, Stdio; Server().run(transport=Stdio())"


def check(loaded: Loaded, root: Path | None) -> Iterator[Finding]:
    if not root:
        yield skipped("It has no project to serve.")
        return
    try:
        done, status = _serve(root, on_stdio=loaded.settings.mcp.transport == "stdio")
    except subprocess.TimeoutExpired:
        yield failure(f"It did not answer within {_SECONDS} s. {_SEE}")
        return
    log = [line.removeprefix("loom: ") for line in done.stderr.splitlines()]
    try:
        answers = {each.get("id"): each for each in map(json.loads, done.stdout.split("\n")[:-1])}
        tools = [tool["name"] for tool in answers["list"]["result"]["tools"]]
    except (ValueError, KeyError, AttributeError):
        why = log[-1] if log else f"It answered {done.stdout[:200]!r}."
        yield failure(why if done.returncode == 2 else f"It did not start. {why} {_SEE}")
        return
    yield ok(f"Loom {__version__} started, with {len(tools)} tools of its own.")
    reported = [*loaded.warnings, *Sandbox.of(loaded.settings, root).warnings()]
    for said in status.get("failed_modules", {}).values():
        yield failure(f"{said} Correct it, or take it out of `modules` under [tools].")
        reported += filter(str.strip, said.splitlines())
    for line in log:
        if line.strip() and not any(each in line for each in reported):
            yield warning(line)
    called = [name for name in _CALLS if name in tools]
    if not called and loaded.settings.mcp.surface == "companion":
        called = [name for name in _INSTEAD if name in tools]
    if not called:
        yield skipped(f"No call was made, as {' and '.join(_CALLS)} are not offered.")
    for name in called:
        answer = answers.get(name, {})
        if (result := answer.get("result")) and not result.get("isError"):
            yield ok(f"{name} answered.")
        else:
            why = result["content"][0]["text"] if result else answer.get("error", "No answer.")
            yield failure(f"{name} failed: {why} {_SEE}")


def _serve(
    root: Path, *, on_stdio: bool
) -> tuple[subprocess.CompletedProcess[str], dict[str, Any]]:
    """A server's whole run, and its status once it had begun to answer."""
    argv = [sys.executable, *(["-Pm", "loom", "mcp"] if on_stdio else ["-Pc", _ON_STDIO])]
    deadline = time.monotonic() + _SECONDS
    # The log goes to a file, since nothing would empty a pipe before the first answer.
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log,
        subprocess.Popen(
            argv,
            # The upstreams have been checked, and need not start twice.
            env=os.environ | {"LOOM_PROJECT_PATH": str(root), INSIDE_A_GATEWAY: "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        try:
            assert process.stdin and process.stdout
            sent = "".join(json.dumps({"jsonrpc": "2.0", **each}) + "\n" for each in _messages())
            with suppress(BrokenPipeError):
                os.write(process.stdin.fileno(), sent.encode())
            select.select([process.stdout], [], [], _SECONDS)
            status = next(iter(control.servers(process.pid)), {})
            output, _ = process.communicate(timeout=max(0, deadline - time.monotonic()))
        finally:
            process.kill()
        log.seek(0)
        return subprocess.CompletedProcess(argv, process.returncode, output, log.read()), status


def _messages() -> Iterator[dict[str, Any]]:
    client = {"name": "loom doctor", "version": __version__}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    yield {"id": "hello", "method": "initialize", "params": hello}
    yield {"method": "notifications/initialized"}
    yield {"id": "list", "method": "tools/list"}
    for name, arguments in (_CALLS | _INSTEAD).items():
        yield {"id": name, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
