"""PyPI's `mcp-server-time` through Loom. The first run installs it."""

import json

import pytest

from support.command import run_loom
from support.real_servers import TIME, from_pypi
from support.schemas import assert_portable
from support.upstreams import kill_during, node_of, relayed
from support.waiting import all_end, until
from support.wire import Wire

NOON = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}


@pytest.fixture(scope="module")
def program():
    """Of module scope, so that pip runs with the real home folder and its configuration."""
    return from_pypi(TIME, "mcp-server-time")


@pytest.mark.long
def test_a_real_server_joins_a_running_loom_and_returns_after_a_kill(program, repo):
    with Wire(repo) as wire:
        added = run_loom(repo, "servers", "add", "time", "--scope", "project", "--", program)
        assert added.returncode == 0, added.stderr
        tools = until(lambda: relayed(wire), 60)
        assert tools.keys() == {"time_get_current_time", "time_convert_time"}
        for tool in tools.values():
            assert_portable(tool)
        assert json.loads(wire.call("time_convert_time", **NOON))["time_difference"] == "+9.0h"
        assert "Nowhere" in wire.refused(
            "command_failed", "time_get_current_time", timezone="Nowhere"
        )

        dead = kill_during(wire, "time", "time_convert_time", **NOON)
        assert "T21:00" in wire.call("time_convert_time", **NOON)
        pid = node_of(wire, "time")["pid"]
        assert pid != dead
    all_end([pid])
