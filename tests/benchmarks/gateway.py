"""A call to another server through Loom, against the same call made directly."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from harness import LOOM, Peer, medians, report

sys.path.append(str(Path(__file__).parents[1]))
from support.real_servers import EVERYTHING, TIME, from_npm, from_pypi


def compare(program, tool, **arguments):
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        add = [LOOM[0], "servers", "add", "up", "--", program]
        subprocess.run(add, cwd=project, env={"HOME": home}, check=True, capture_output=True)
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
            return medians(*calls, rounds=100, batch=10)


def main():
    noon = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    times = compare(from_pypi(TIME, "mcp-server-time"), "convert_time", **noon)
    rows = [("`convert_time` of mcp-server-time", *times, 2.5)]
    if "--node" in sys.argv:
        times = compare(from_npm(EVERYTHING, "mcp-server-everything"), "echo", message="hi")
        rows.append(("`echo` of server-everything", *times, 2.5))
    return report(rows)


if __name__ == "__main__":
    raise SystemExit(main())
