"""A client with no overhead of its own, and interleaved timing."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

LOOM = [str(Path(sys.executable).with_name("loom")), "mcp"]
SDK_ALONE = [sys.executable, str(Path(__file__).with_name("sdk_alone.py"))]


class Peer:
    """A stdio server, started and listed."""

    def __init__(self, command, project, home, **variables):
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "LOOM_", "OTEL_"))}
        self.process = subprocess.Popen(
            command,
            cwd=project,
            env={**kept, "HOME": str(home), **variables},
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
        print(f"| {work} | {measured:.2f} | {baseline:.2f} | {ratio:.2f} | {verdict} |")
    return int(missed)
