"""64 SDK clients, half of each era, read files over HTTP for 60 s. Any error fails the run.

They run in one process, with a token and the default rate limit. Each reads a 4 KB file up to ten
times a second.
"""

import argparse
import asyncio
import os
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2
import mcp
import psutil
from harness import LOOM
from mcp.client.streamable_http import streamable_http_client

PERIOD = 0.1
"""No client calls more often, so that 64 stay under the default rate limit on any machine."""


def content(number):
    return f"{number:063}\n" * 64


async def client(number, url, token, connected, seconds, times):
    era = ("legacy", "2026-07-28")[number % 2]
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=seconds + 60) as web,
        mcp.Client(streamable_http_client(url, http_client=web), mode=era) as peer,
    ):
        await peer.list_tools()
        await connected.wait()
        end = time.monotonic() + seconds
        while (began := time.monotonic()) < end:
            result = await peer.call_tool("file_read", {"path": f"{number}.txt"})
            assert not result.is_error and result.content[0].text == content(number), result
            times.append(time.monotonic() - began)
            await asyncio.sleep(PERIOD - times[-1])


async def crowd(url, token, clients, seconds):
    times, connected = [], asyncio.Barrier(clients)
    async with asyncio.timeout(seconds + 120), asyncio.TaskGroup() as group:
        for number in range(clients):
            group.create_task(client(number, url, token, connected, seconds, times))
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=60)
    options, token = parser.parse_args(), secrets.token_hex(32)
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as project:
        for number in range(options.clients):
            Path(project, f"{number}.txt").write_text(content(number))
        env = {"PATH": os.environ["PATH"], "HOME": home, "LOOM_MCP_AUTH_TOKEN": token}
        command = [*LOOM, "--http", "--port", "0"]
        server = subprocess.Popen(command, cwd=project, env=env, stderr=subprocess.PIPE, text=True)
        try:
            url = server.stderr.readline().split()[-1]
            times = asyncio.run(crowd(url, token, options.clients, options.seconds))
            process = psutil.Process(server.pid)
            memory, busy = process.memory_info().rss, sum(process.cpu_times()[:2])
        finally:
            server.terminate()
            logged = server.communicate(timeout=70)[1]
            print(logged, end="", file=sys.stderr)
    cuts = statistics.quantiles(times, n=100)
    print(
        f"{options.clients} clients, {options.seconds:g} s: {len(times)} calls, none failed, "
        f"{len(times) / options.seconds:.0f} a second\n"
        f"median {cuts[49] * 1000:.0f} ms, 99th percentile {cuts[98] * 1000:.0f} ms\n"
        f"server: {memory / 1e6:.0f} MB, {busy / len(times) * 1000:.1f} ms of processor a call, "
        f"{len(logged.splitlines())} lines logged"
    )
    return int(bool(logged or server.returncode))


if __name__ == "__main__":
    sys.exit(main())
