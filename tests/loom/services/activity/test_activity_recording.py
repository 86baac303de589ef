"""What real servers and hooks put in the record."""

import json
import os
import stat

import pytest

from loom import Server
from loom.project.screen import DENIED, WITHHELD
from loom.project.settings.places import activity_folder, state_folder
from loom.services.activity import recorder
from loom.services.activity.rows import Filter
from loom.services.activity.store import Store
from loom.services.activity.timeline import Timeline
from loom.services.hooks.clients import Received
from loom_tools.system.locks import locked
from support import sample_tools
from support.calls import refused
from support.command import run_loom
from support.hooks import ClaudeCode
from support.repos import write
from support.waiting import until
from support.wire import Wire

pytestmark = pytest.mark.slow


def rows(project, **wanted):
    return Timeline(project).page(Filter(**wanted)).rows[::-1]


def told(project, **wanted):
    return [(row.tool, row.subject, row.state, row.reason) for row in rows(project, **wanted)]


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_each_row_says_what_it_was_for_and_how_it_ended(repo, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "unshaped-value")
    write(repo, {"a.py": "price = 'in the file'\n", ".env": "A=in the denied file\n"})
    failing = "API_KEY=hunter2 touch made; seq 9; echo unshaped-value; exit 3"
    with Server(project=repo).start() as loom:
        loom.call("file_read", file_path=str(repo / "a.py"))
        loom.call("content_search", pattern="price", path="a.py")
        refused(
            loom,
            "no_match",
            "file_edit",
            path="a.py",
            old_string="price = 'in a file'",
            new_string="",
        )
        refused(loom, "denied", "file_read", path=".env")
        refused(loom, "command_failed", "shell", command=failing)
        loom.call("shell", command="cat .en*")
        loom.call("shell", command="grep -r denied.file . --exclude-dir=.git")
        loom.call("file_write", path="b.py", content="what was written")
        logged = loom.call("decision_log", node_type="goal", title="Ship", description="It is time")
        refused(loom, "outside_project", "file_read", path=str(Store(repo).path))
    read, search, edit, denied, command, glob, grep, wrote, goal, outside = rows(repo)
    assert (read.subject, read.state, search.subject) == ("a.py", "ok", "price in a.py")
    assert (edit.state, edit.error, outside.state) == ("failed", "no_match", "refused")
    assert (denied.subject, denied.state) == (DENIED, "refused")
    assert command.subject == "API_KEY=*** touch made; seq 9; echo ***; exit 3"
    assert (command.reason, command.last_lines) == ("exit code 3", "6\n7\n8\n9\n***")
    assert (command.change.files, wrote.change.files) == (["made"], ["b.py"])
    assert (goal.subject, goal.decision in logged) == ("goal: Ship", True)
    outputs = [Timeline(repo).detail(row.id).output.strip() for row in (glob, grep, goal, read)]
    assert outputs == [WITHHELD, WITHHELD, "It is time", ""]
    for text in b"in the file", b"in the denied file", b"what was written":
        assert text not in stored_bytes(activity_folder())
    for secret in b"hunter2", b"unshaped-value":
        assert secret not in stored_bytes(state_folder())
    paths = [activity_folder(), *activity_folder().rglob("*")]
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths}
    assert modes == {(True, 0o700), (False, 0o600)}

    assert run_loom(repo, "undo", wrote.change.id).returncode == 0
    undo = rows(repo)[-1]
    assert (undo.tool, undo.client, undo.change.reverts) == ("undo", "loom undo", [wrote.change.id])
    assert Timeline(repo).detail(wrote.change.id).row.change.undone
    shown = run_loom(repo, "log", wrote.id).stdout
    assert "created b.py +1 -0" in shown and "+what was written" in shown


def test_a_secret_that_a_command_sets_is_masked_where_it_prints_it(repo):
    with Server(project=repo).start() as loom:
        loom.call("shell", command="export DB_PASSWORD=swordfish; echo using $DB_PASSWORD")
    [row] = rows(repo)
    assert Timeline(repo).detail(row.id).output.strip() == "using ***"
    assert b"swordfish" not in stored_bytes(activity_folder())


def test_a_job_that_its_server_stops_has_not_failed(repo, loom):
    """A server stops its jobs before its activity, which may so still hear of their ends."""
    loom.call("shell", command="sleep 600", background=True)
    [services] = [each.actor for each in loom.supervisor.which_children() if each.id == "services"]
    services.terminate_child("jobs")
    [job] = until(lambda: [row for row in rows(repo, kind="job") if row.state != "running"])
    assert (job.state, job.reason) == ("stopped", "stopped with its server")


def test_rows_show_while_they_run_and_end_with_a_killed_server(repo):
    editor = ClaudeCode(repo)
    with Wire(repo) as wire:
        wire.call("shell", command="echo first; echo last; exit 4", background=True)
        [job] = until(lambda: rows(repo, kind="job", failed=True))
        assert (job.reason, job.last_lines) == ("exit code 4", "first\nlast")
        assert Timeline(repo).detail(job.parent).row.reason == "goes on as job 1"
        editor.before("Bash", command="declined")
        editor.send("Stop")
        wire.call("shell", command="sleep 600", background=True)
        wire.begin("shell", command="sleep 601")
        until(lambda: rows(repo, text="sleep 601 running"))
        page = Timeline(repo).page()
        assert len(rows(repo, server=str(wire.process.pid), text="sleep")) == 3
        assert not rows(repo, server="1")
        wire.process.kill()
        wire.process.wait()
    ended = {(row.subject, row.reason) for row in Timeline(repo).changed(page.version).rows}
    assert ended == {(f"sleep {n}", "ended with its server") for n in (600, 601)}
    assert [row.state for row in rows(repo, text="declined")] == ["unknown"]
    assert not rows(repo, text="running")


def test_hooks_record_with_no_server(repo):
    editor = ClaudeCode(repo)
    editor.send("UserPromptSubmit", prompt="Tidy up")
    editor.before("Bash", command="make")
    assert told(repo, kind="command") == [("Bash", "make", "running", "")]
    write(repo, {"built": "x"})
    editor.send("PostToolUseFailure", **editor.call, error="Exit code 2\nno rule")
    prompt, command = rows(repo)
    assert (prompt.subject, prompt.client) == ("Tidy up", "claude-code")
    assert (prompt.change.kind, command.change.files) == ("checkpoint", ["built"])
    assert (command.reason, command.last_lines) == ("exit code 2", "no rule")


GEMINI = "Output: a\nExit Code: 5\nProcess Group PGID: 7"
FAILED = "failed", "exit code 5", "a"


@pytest.mark.parametrize(
    ("client", "event", "tool", "fields", "outcome"),
    [
        ("claude-code", "PostToolUse", "Bash", {"tool_response": {"stdout": "a"}}, ("ok", "", "a")),
        ("cursor", "postToolUseFailure", "Shell", {"error_message": "Exit code 5\na"}, FAILED),
        ("cursor", "postToolUse", "Shell", {"tool_output": '{"exitCode":5,"stdout":"a"}'}, FAILED),
        (
            "gemini",
            "AfterTool",
            "run_shell_command",
            {"tool_response": {"llmContent": GEMINI}},
            FAILED,
        ),
        ("opencode", "after", "bash", {"output": "a", "exit_code": 5}, FAILED),
        ("codex", "PostToolUse", "Bash", {"tool_response": "a"}, None),
    ],
)
def test_each_editor_tells_of_an_ending_in_its_own_way(client, event, tool, fields, outcome):
    usual = {"hook_event_name": event, "event": event, "cwd": "/p", "tool_name": tool}
    state, reason, output = Received(client, json.dumps(usual | fields).encode()).event.outcome
    assert (state, reason, output.strip()) == (outcome or ("unknown", reason, "a"))


def test_a_script_records_only_if_it_asks_and_anyone_can_turn_it_off(project):
    tools = [sample_tools.descend]
    with Server(tools=tools, project=project).start() as loom:
        loom.call("descend", levels=0)
    with Server(project=project, settings={"activity.enabled": False}).start() as loom:
        refused(loom, "not_found", "no_such_tool")
    assert not activity_folder().exists()
    with Server(tools=tools, project=project, settings={"activity.enabled": True}).start() as loom:
        loom.call("descend", levels=1)
    outer, inner = rows(project)
    assert (outer.subject, inner.subject, inner.parent) == ("levels=1", "levels=0", outer.id)


def test_an_untrusted_project_cannot_turn_it_off(project):
    write(project, {".loom.toml": "[activity]\nenabled = false\n"})
    with Server(project=project).start() as loom:
        refused(loom, "invalid_input", "file_read", path={"odd": ["\ud800"]}, paths=7)
        refused(loom, "not_found", "\ud800", x="\ud800", api_key="hunter2")
    assert [row.state for row in rows(project)] == ["failed", "failed"]
    assert rows(project)[1].subject == "x=? api_key=***"


def test_a_store_that_fails_fails_no_call_and_the_loss_is_told(project, record, monkeypatch):
    monkeypatch.setattr(recorder, "_RETRY_SECONDS", ())
    record("earlier")
    store = Store(project)
    with Server(project=project).start() as loom:
        with locked(store.folder, folder=True):
            loom.call("directory_list")
            [notice] = until(lambda: Timeline(project).page().notices)
        assert notice.startswith("1 row could not be recorded")
        loom.call("directory_list", path=".")
        until(lambda: rows(project, kind="call"))
        assert [row.subject for row in rows(project, kind="gap")] == [notice.partition(",")[0]]
        until(lambda: not store.losses())

    store.path.write_bytes(os.urandom(9000))
    assert "cannot be read" in Timeline(project).page().notices[0]
    with Server(project=project).start() as loom:
        loom.call("directory_list")
    assert "damaged" in rows(project, kind="gap")[0].subject
    assert told(project, kind="call") == [("directory_list", "", "ok", "")]
