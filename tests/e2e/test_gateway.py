import json
import os
import signal
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from loom.services.activity.rows import Filter
from loom.services.activity.timeline import Timeline
from support.command import LOOM, SERVE, run_loom
from support.schemas import assert_portable
from support.upstreams import configure, local, relayed, remote
from support.waiting import all_end, until
from support.wire import NEW, OLD, Wire, text_of

SECRET = "hunter2/hunter2"


def facts(wire, name, /, **arguments):
    return wire.answer(wire.begin(name, **arguments))["result"].get("structuredContent")


def warnings(wire):
    return " ".join(json.loads(wire.call("server_info"))["warnings"])


def hang(wire, name, /, **arguments):
    """Returns the request's id and the upstream's pid, once the call has reached it."""
    id = wire.send("tools/call", name=name, arguments=arguments, _meta={"progressToken": 7})
    progress = wire.expect(lambda message: message.get("method") == "notifications/progress")
    assert (progress["params"]["progress"], progress["params"]["total"]) == (1, 2)
    return id, int(progress["params"]["message"])


@pytest.mark.long_after_first
@pytest.mark.parametrize(
    ("kind", "theirs", "ours"),
    [("stdio", NEW, OLD), ("old", OLD, NEW), ("http", NEW, NEW), ("sse", OLD, OLD)],
)
def test_everything_passes_through(project, home, monkeypatch, kind, theirs, ours):
    monkeypatch.setenv("MY_KEY", SECRET)
    with ExitStack() as stack:
        server = local("up", kind, env={"KEY": "${MY_KEY}"})
        if kind in ("http", "sse"):
            _, url = stack.enter_context(remote(kind))
            server = {"name": "up", "url": f"${{URL:-{url}}}", "headers": {"x-key": "${MY_KEY}"}}
        configure(server)
        wire = stack.enter_context(Wire(project, command=(*SERVE, "-v"), revision=ours))
        tools = until(lambda: relayed(wire), 30)
        assert len(tools) == 8
        for tool in tools.values():
            assert_portable(tool)

        said = facts(wire, "up_echo", point='{"x": "1"}', note=None, more=1)
        assert said["arguments"] == {"point": {"x": 1}, "note": None, "more": 1}
        assert (said["secret"], said["revision"]) == (SECRET, theirs)
        assert facts(wire, "up_get_sum")["tool"] == "get_sum"
        note, picture = wire.answer(wire.begin("up_picture"))["result"]["content"]
        assert (picture["mimeType"], picture["data"][:6]) == ("image/gif", "R0lGOD")
        assert "would refuse it: image 2 is not a PNG" in note["text"]
        assert wire.refused("command_failed", "up_fail").endswith("fail with ${MY_KEY}")
        assert "Not with ${MY_KEY}." in wire.refused("invalid_input", "up_refuse")

        id, _ = hang(wire, "up_hang", note=str(project / "cancelled"))
        wire.notify("notifications/cancelled", requestId=id)
        until((project / "cancelled").exists)

        wire.call("up_grow")
        until(lambda: "up_grown" in relayed(wire))
        [fail] = until(lambda: Timeline(project).page(Filter("up_fail", failed=True)).rows)
        assert fail.reason == "fail with ${MY_KEY}"
        lasting = (path for path in home.rglob("*") if not path.name.endswith(("-wal", "-shm")))
        stored = b"".join(path.read_bytes() for path in lasting if path.is_file())
        assert b"grown" in stored and b"hunter2" not in stored and "hunter2" not in wire.stderr()


def test_a_killed_upstream_fails_its_call_spares_the_other_and_returns(project):
    configure(local("a"), local("b"))
    with Wire(project) as wire:
        until(lambda: len(relayed(wire)) == 16, 30)
        other = facts(wire, "b_echo")["pid"]
        id, pid = hang(wire, "a_hang")
        os.kill(pid, signal.SIGKILL)
        assert text_of(wire.answer(id)).startswith("error[crashed]: The server a ended")
        back = facts(wire, "a_echo")["pid"]
        assert back != pid and facts(wire, "b_echo")["pid"] == other
        wire.process.kill()
        all_end([back, other])


@pytest.mark.long
def test_a_remote_upstream_that_goes_away_is_rested_and_found_again(project):
    with remote("http") as (process, url):
        configure({"name": "up", "url": url})
        with Wire(project) as wire:
            until(lambda: relayed(wire), 30)
            id, _ = hang(wire, "up_hang")
            process.kill()
            assert text_of(wire.answer(id)).startswith("error[crashed]")
            wire.refused("unavailable", "up_echo")
            with remote("http", urlsplit(url).port) as (again, _):
                assert until(lambda: facts(wire, "up_echo"), 30)["pid"] == again.pid


@pytest.mark.long
def test_a_session_that_is_forgotten_without_a_404_is_made_anew(project):
    with remote("old-http") as (process, url):
        configure({"name": "up", "url": url})
        with Wire(project) as wire:
            until(lambda: relayed(wire), 30)
            assert facts(wire, "up_echo")["revision"] == OLD
            wire.refused("invalid_input", "up_refuse")
            process.kill()
            process.wait()
            with remote("old-http", urlsplit(url).port) as (again, _):
                assert until(lambda: facts(wire, "up_echo"))["pid"] == again.pid


def test_the_first_list_is_complete_and_bad_upstreams_delay_nothing(project):
    gate = ["-c", 'test -e open || exec sleep 600; exec "$@"', "-", local("")["command"]]
    slow = {"name": "slow", "command": "sh", "args": gate + local("")["args"], "timeout_ms": 200}
    slow["cwd"] = "."
    (project / "open").touch()
    configure(slow)
    assert "slow_echo" in run_loom(project, "tools").stdout
    (project / "open").unlink()
    configure(
        slow, {"name": "dead", "command": "no-such-program"}, local("unset", env={"A": "${NOPE}"})
    )
    with Wire(project) as wire:
        assert len(relayed(wire)) == 8
        assert "still connecting" in wire.refused("timeout", "slow_echo")
        until(lambda: "no-such-program: No such file" in warnings(wire))
        assert "unset is disabled: set NOPE" in warnings(wire)
        wire.call("directory_list")
        below = wire.descendants()
        wire.process.stdin.close()
        assert wire.process.wait(5) == 0
        all_end(below)


@pytest.mark.long
def test_a_stuck_upstream_is_restarted(project):
    configure(local("up", timeout_ms=300))
    with Wire(project) as wire:
        until(lambda: relayed(wire), 30)
        pid = until(lambda: facts(wire, "up_echo"))["pid"]
        os.kill(pid, signal.SIGSTOP)
        for _ in range(3):
            wire.refused("timeout", "up_echo")
        all_end([pid])
        assert until(lambda: facts(wire, "up_echo"), 30)["pid"] != pid


def test_live_settings_pick_tools_and_let_a_call_finish(project):
    configure(local("up", include=["e*", "hang", "fail"], exclude=["fail"]))
    with Wire(project) as wire:
        assert until(lambda: relayed(wire), 30).keys() == {"up_echo", "up_hang"}
        id, pid = hang(wire, "up_hang")
        (project / ".loom.toml").write_text('mcp.servers = [{name = "up", enabled = false}]')
        until(lambda: not relayed(wire))
        os.kill(pid, 0)
        wire.notify("notifications/cancelled", requestId=id)
        all_end([pid])


def test_a_large_server_hides_behind_two_tools_and_read_only_still_holds(project):
    configure(local("big", "many", expose="search"))
    assert (
        "big_tool_7_for_dogs" in run_loom(project, "call", "mcp_search", "query=dog 7").stdout[:40]
    )
    with Wire(project) as wire:
        tools = relayed(wire)
        assert tools.keys() == {"mcp_search", "mcp_call"} and len(json.dumps(tools)) < 2000
        called = facts(wire, "mcp_call", name="big_echo", arguments='{"note": "a"}')
        assert called["arguments"] == {"note": "a"}
        hang(wire, "mcp_call", name="big_hang")
        assert "big_echo" in wire.refused("not_found", "mcp_call", name="big_ecko")
        wire.refused("not_found", "mcp_call", name="mcp_call")
        (project / ".loom.toml").write_text("mcp.read_only = true")
        until(lambda: wire.call("mcp_search") == "big_echo")
        wire.refused("read_only", "mcp_call", name="big_fail")


def test_a_loom_that_lists_itself_makes_no_chain(project):
    configure({"name": "me", "command": LOOM, "args": ["mcp"]})
    with Wire(project) as wire:
        until(lambda: relayed(wire), 30)
        inner = json.loads(wire.call("me_server_info"))
        assert inner["tool_count"] == len(relayed(wire))
        services = {node["id"]: node for node in inner["tree"]["children"][1]["children"]}
        assert services["upstreams"]["children"] == []


@pytest.mark.long
def test_a_legacy_stream_that_ends_is_noticed_without_a_call(project):
    with remote("sse") as (process, url):
        configure({"name": "up", "url": url})
        with Wire(project) as wire:
            until(lambda: relayed(wire), 30)
            process.kill()
            until(lambda: "The server up is down" in warnings(wire))


def test_a_search_names_the_servers_whose_tools_are_not_known(project):
    configure({"name": "slow", "command": "sleep", "args": ["600"], "expose": "search"})
    with Wire(project) as wire:
        assert "[loom] slow is still connecting" in wire.call("mcp_search", query="x")
