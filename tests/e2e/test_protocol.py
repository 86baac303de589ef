"""What each request is answered with, on each era."""

import json
import re
import shutil

import pytest

from support.command import SERVE
from support.repos import commit, git
from support.wire import OLD, Wire, lines, request, text_of


def progress_of(wire, tool, **arguments):
    """The progress that came before the call's answer."""
    answer = wire.ask("tools/call", name=tool, arguments=arguments, _meta={"progressToken": 7})
    assert not answer["result"].get("isError"), answer
    heard, wire.unclaimed[:] = list(wire.unclaimed), []
    assert all(message["method"] == "notifications/progress" for message in heard)
    return [message["params"] for message in heard]


def test_arguments_sent_as_text_are_converted_by_their_declared_type(repo):
    commit(repo, {"a": "1\n2\n3\n4\n5\n6\n", "b": "old\n"})
    with Wire(repo) as wire:
        assert wire.call("file_read", path="a", limit="5").startswith("1\n2\n3\n4\n5\n[loom]")
        wire.call("file_edit", path="b", old_string="old", new_string="new", dry_run="false")
        both = wire.call("file_read", paths='["a", "b"]')
        assert "6\n" in both and "new\n" in both
        wire.call("git", operation="add", args='{"files": ["b"]}')
    assert git(repo, "status", "--porcelain") == "M  b\n"


def test_started_in_the_root_folder_it_connects_and_says_how_to_name_a_project(home):
    bare = {"HOME": str(home), "PATH": str(home / "nothing")}
    with Wire("/", SERVE, OLD, bare) as wire:
        assert "--project" in wire.hello["instructions"]
        assert wire.ask("tools/list")["result"]["tools"]
        said = wire.refused("not_configured", "directory_list")
        assert "--project" in said and "LOOM_PROJECT_PATH" in said


def test_a_server_outlives_its_project_folder(project):
    with Wire(project) as wire:
        shutil.rmtree(project)
        wire.refused("not_found", "file_read", path="a")
        assert json.loads(wire.call("server_info"))["root"] == str(project)


def test_a_script_gives_its_own_name_and_version(shared):
    assert shared(OLD).hello["serverInfo"] == {"name": "unruly", "version": "1.2.3"}


def test_progress_comes_in_order_before_the_answer(wire):
    assert progress_of(wire, "count", to=3) == [
        {"progressToken": 7, "progress": step, "total": 3, "message": f"step {step}"}
        for step in (1, 2, 3)
    ]


def test_no_progress_is_sent_unless_it_is_asked_for(wire):
    assert wire.call("count", to=3) == "counted"
    assert wire.unclaimed == []


@pytest.mark.parametrize("total", ["inf", "nan"])
def test_a_total_that_json_cannot_hold_is_left_out(wire, total):
    heard = progress_of(wire, "count", to=1, total=total)
    assert heard == [{"progressToken": 7, "progress": 1, "message": "step 1"}]


@pytest.mark.parametrize(
    ("line", "id", "code"),
    [
        (b"{not json", None, -32700),
        (b'{"id": "\xff"}', None, -32700),
        pytest.param(b"[" * 100_000, None, -32700, id="deep"),
        (b'{"jsonrpc": "2.0", "id": NaN, "method": "ping"}', None, -32600),
        (b"[]", None, -32600),
        (b"5", None, -32600),
        (b'{"jsonrpc": "2.0", "id": "x"}', "x", -32600),
        (b'{"id": "x", "method": "tools/list"}', "x", -32600),
        (b'{"jsonrpc": "2.0", "id": "x", "method": 5}', "x", -32600),
        (b'{"jsonrpc": "2.0", "id": "x", "method": "tools/list", "params": 5}', "x", -32600),
        (b'{"jsonrpc": "2.0", "id": null, "method": "tools/list"}', None, -32600),
        (b'{"jsonrpc": "2.0", "id": {}, "method": "tools/list"}', None, -32600),
    ],
)
def test_a_bad_line_gets_its_error(wire, line, id, code):
    wire.write(line + b"\n")
    assert wire.answer(id)["error"]["code"] == code


def test_blank_lines_unknown_notifications_and_stray_answers_are_passed_over(wire):
    wire.write(b'\n \r\n{"jsonrpc": "2.0", "id": "stray", "result": {}}\r\n')
    wire.notify("notifications/unheard_of")
    wire.notify("notifications/cancelled", requestId="never sent")
    wire.notify("notifications/cancelled", requestId=[1])
    assert wire.call("echo", text="hi") == "hi"
    assert wire.unclaimed == []


def test_an_unknown_method_is_32601(wire):
    assert wire.ask("tools/juggle")["error"]["code"] == -32601


def test_an_unknown_tool_is_32602_and_names_the_nearest(wire):
    error = wire.answer(wire.begin("file_raed"))["error"]
    assert error["code"] == -32602
    assert "file_read" in error["message"]


@pytest.mark.parametrize("params", [{}, {"name": 5}, {"name": "echo", "arguments": [1]}])
def test_a_malformed_call_is_32602(wire, params):
    assert wire.ask("tools/call", **params)["error"]["code"] == -32602


def test_bad_arguments_are_a_result_on_later_revisions(wire):
    assert "limit" in wire.refused("invalid_input", "file_read", path="ten.txt", limit="many")


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-06-18"])
def test_bad_arguments_are_32602_on_earlier_revisions(shared, revision):
    wire = shared(revision)
    assert wire.hello["protocolVersion"] == revision
    error = wire.answer(wire.begin("file_read", path="ten.txt", limit="many"))["error"]
    assert error["code"] == -32602
    assert [detail["path"] for detail in error["data"]["details"]] == ["limit"]
    wire.refused("not_found", "file_read", path="nothing")


@pytest.mark.parametrize("depth", [300, 900])
def test_deeply_nested_arguments_are_refused(wire, depth):
    call = request(
        "deep", "tools/call", {"name": "echo", "arguments": {"text": "@"}}, wire.revision
    )
    wire.write(lines(call).replace('"@"', "[" * depth + "]" * depth).encode())
    assert text_of(wire.answer("deep")).startswith("error[invalid_input]: ")


def test_lone_surrogates_never_reach_the_client(wire):
    assert [each["message"] for each in progress_of(wire, "half_a_pair")] == ["a?b"]
    assert wire.call("half_a_pair") == "a?b"
    for answer in (
        wire.answer(wire.begin("echo", text="\udc80")),
        wire.answer(wire.begin("echo", **{"\udc80": 1})),
        wire.answer(wire.begin("file_read", path="\ud800")),
        wire.answer(wire.begin("shell", command="echo \ud800")),
        wire.answer(wire.begin("\ud800")),
        wire.ask("\ud800"),
    ):
        sent = json.dumps(answer, ensure_ascii=False)
        assert not re.search(r"[\ud800-\udfff]", sent)
        assert "crashed" not in sent and "-32603" not in sent
