"""A call to another server through Loom, against the same call made directly.

python tests/benchmarks/gateway.py [--node]
"""

import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from harness import LOOM, Peer, medians, report
from mcp import Client, StdioServerParameters

sys.path.append(str(Path(__file__).parents[1]))
from support.real_servers import EVERYTHING, TIME, from_npm, from_pypi

ROUNDS, BATCH = 100, 10


def bare_client(project, home, program, tool, arguments):
    with Peer(LOOM, project, home) as loom, Peer([program], project, home) as direct:
        deadline = time.monotonic() + 60
        while not any(t["name"] == f"up_{tool}" for t in loom.request("tools/list")["tools"]):
            assert time.monotonic() < deadline, f"{program} did not connect"
            time.sleep(0.1)
        calls = (
            partial(loom.call, f"up_{tool}", **arguments),
            partial(direct.call, tool, **arguments),
        )
        assert calls[0]() == calls[1]()
        return medians(*calls, rounds=ROUNDS, batch=BATCH)


async def sdk_client(project, home, program, tool, arguments):
    def client(command, *args):
        server = StdioServerParameters(command=command, args=args, cwd=project, env={"HOME": home})
        return Client(server, mode="legacy")

    async with client(*LOOM) as loom, client(program) as direct:
        ways = [(loom, f"up_{tool}", []), (direct, tool, [])]
        for peer, name, times in ways * ROUNDS:
            for _ in range(BATCH):
                began = time.perf_counter()
                result = await peer.call_tool(name, arguments)
                times.append((time.perf_counter() - began) * 1000)
                assert not result.is_error, result
    return [statistics.median(times) for _, _, times in ways]


def compare(title, program, tool, **arguments):
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        add = [LOOM[0], "servers", "add", "up", "--", program]
        subprocess.run(add, cwd=project, env={"HOME": home}, check=True, capture_output=True)
        work = project, home, str(program), tool, arguments
        return [
            (f"`{tool}` of {title}, bare client", *bare_client(*work), 2.5),
            (f"`{tool}` of {title}, the SDK's client", *asyncio.run(sdk_client(*work)), 2.5),
        ]


def main():
    noon = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    rows = compare("mcp-server-time", from_pypi(TIME, "mcp-server-time"), "convert_time", **noon)
    if "--node" in sys.argv:
        program = from_npm(EVERYTHING, "mcp-server-everything")
        rows += compare("server-everything", program, "echo", message="hi")
    return report(rows)


if __name__ == "__main__":
    raise SystemExit(main())
