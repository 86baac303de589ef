"""A client with no overhead of its own, and interleaved timing."""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from loom_tools.history.baseline import PENDING
from loom_tools.history.database import path_of

LOOM = [str(Path(sys.executable).with_name("loom")), "mcp"]
SDK_ALONE = [sys.executable, str(Path(__file__).with_name("sdk_alone.py"))]
NO_HISTORY = "[history]\nenabled = false\n"


class Peer:
    """A stdio server, started and listed."""

    def __init__(self, command, project, home, **variables):
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "LOOM_", "OTEL_"))}
        self.process = subprocess.Popen(
            command,
            cwd=project,
            env={**kept, "HOME": str(home), "LOOM_DIAGNOSTICS": "off", **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._id = 0
        client = {"name": "benchmark", "version": "1"}
        self.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")
        self.tools = self.request("tools/list")["tools"]

    def request(self, method, **params):
        self._id += 1
        self._send(id=self._id, method=method, params=params)
        while (answer := json.loads(self.process.stdout.readline())).get("id") != self._id:
            pass
        assert "result" in answer, answer
        return answer["result"]

    def call(self, name, /, **arguments):
        result = self.request("tools/call", name=name, arguments=arguments)
        assert not result.get("isError"), result
        return result["content"][0]["text"]

    def _send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        self.process.wait(10)


def configure(home, settings):
    """Write the user's settings for the servers that have this home. Returns the home."""
    path = Path(home, ".config/loom/config.toml")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(settings)
    return home


def history_file(project, home):
    return path_of(Path(home, ".local/state/loom"), os.path.realpath(project))


def has_baseline(project, home):
    """Whether the history has listed the project, and saved every file that it will."""
    query = """SELECT 1 FROM facts WHERE key = 'complete since'
        AND NOT EXISTS (SELECT 1 FROM baseline WHERE why = ?)"""
    address = f"{history_file(project, home).as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
        return bool(database.execute(query, [PENDING]).fetchone())
    return False


def wait_for_baseline(project, home):
    """A serving Loom builds it in the background, which would slow whatever is measured."""
    deadline = time.monotonic() + 600
    while not has_baseline(project, home):
        assert time.monotonic() < deadline, "The history's first baseline did not finish."
        time.sleep(0.2)


def timed(work):
    """Its time in milliseconds, and its value."""
    began = time.perf_counter()
    value = work()
    return (time.perf_counter() - began) * 1000, value


def medians(*contenders, rounds, batch=1):
    """Each contender's median in milliseconds. They take turns, so drift hits all alike."""
    times = [[] for _ in contenders]
    for _ in range(rounds):
        for work, record in zip(contenders, times, strict=True):
            record += [timed(work)[0] for _ in range(batch)]
    return [statistics.median(record) for record in times]


def report(rows, unit="ms"):
    """Print rows of (work, measured, baseline, the highest ratio allowed). Returns an exit code."""
    print(f"| Work | Loom, {unit} | Baseline, {unit} | Ratio | Target |\n|---|---|---|---|---|")
    missed = False
    for work, measured, baseline, target in rows:
        ratio = measured / baseline
        verdict = f"{target}, missed" if target and ratio > target else target or "none"
        missed |= bool(target and ratio > target)
        digits = 3 if ratio < 0.1 else 2
        print(f"| {work} | {measured:.2f} | {baseline:.2f} | {ratio:.{digits}f} | {verdict} |")
    return int(missed)
