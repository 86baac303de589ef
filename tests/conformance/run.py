"""Run the suite, whose command is the arguments, against the fixtures: alone, then mounted."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress

import fixtures
from starlette.applications import Starlette
from starlette.routing import Mount

from loom import Http, ToolError

sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
from support.hosting import hosting

REVISIONS = "2025-11-25", "2026-07-28"
WARMED = "test_logging_tool", "test_streaming_elicitation", "test_trigger_tool_change"


@contextmanager
def alone(server):
    http = Http(port=0, allow_unauthenticated=True)
    with server.start(http) as running:
        yield running, http.url


@contextmanager
def mounted(server):
    mcp = server.asgi(allow_unauthenticated=True)
    with hosting(Starlette(routes=[Mount("/api/loom", mcp)], lifespan=mcp.lifespan)) as address:
        yield mcp.running, f"{address}/api/loom/mcp"


def main(suite: list[str], scratch: str) -> int:
    for name in "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME":
        os.environ[name] = os.path.join(scratch, name)
    codes = {}
    for serve in alone, mounted:
        project = os.path.join(scratch, serve.__name__)
        os.mkdir(project)
        with serve(fixtures.server(project)) as (running, url):
            # Some scenarios allow half a second, which a busy machine can spend starting a process.
            for name in WARMED:
                with suppress(ToolError):  # One has a question, and no client to put it to.
                    running.call(name)
            for revision in REVISIONS:
                command = [*suite, "server", "--url", url, "--requirements", revision]
                code = subprocess.call(command, cwd=scratch, timeout=600)
                codes[f"{revision}, {serve.__name__}"] = code
    for run, code in codes.items():
        print(f"{run}: {'FAILED' if code else 'every scored scenario passed'}")
    return int(any(codes.values()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        raise SystemExit(main(sys.argv[1:], scratch))
