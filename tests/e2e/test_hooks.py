"""`loom hook`, as an editor runs it, with a server and without."""

import signal
import subprocess
import sys
from contextlib import nullcontext

import pytest

from support.command import SERVE, run_loom
from support.history import checkpoint, copy_of, sh
from support.hooks import ClaudeCode
from support.repos import commit, git, write
from support.wire import Wire

FILES = {"src/app.py": "x = 1\n", "src/util.py": "y = 2\n", "README.md": "hello\n"}


@pytest.fixture
def editor(repo):
    commit(repo, FILES)
    write(repo, {".env": "KEY=secret\n"})
    return ClaudeCode(repo)


@pytest.fixture
def server(editor):
    with Wire(editor.cwd) as server:
        checkpoint(server)
        yield server


def hook_calls(server):
    from loom.services.control.client import servers

    [status] = [each for each in servers() if each["pid"] == server.process.pid]
    return [call for call in status["calls"] if call["tool"] == "loom_hook"]


def as_another_editor(editor, tool, **arguments):
    """The hook's output, when a process that did not start the server runs it."""
    return from_another_process(editor.event("PreToolUse", tool_name=tool, tool_input=arguments))


def from_another_process(event):
    script = "import subprocess, sys; subprocess.run(sys.argv[1:])"
    command = [sys.executable, "-c", script, SERVE[0], "hook", "claude-code"]
    return subprocess.run(command, input=event, text=True, capture_output=True, timeout=60).stdout


@pytest.mark.parametrize("serving", [True, False])
def test_a_failed_command_is_recorded_and_a_prompt_can_be_gone_back_to(editor, repo, serving):
    with Wire(repo) if serving else nullcontext() as server:
        if server:
            checkpoint(server)
        write(repo, {"src/mine.py": "unsaved = True\n"})
        before = copy_of(repo)
        assert not editor.send("UserPromptSubmit", prompt="Tidy up\nthe sources " + "x " * 99)
        assert not editor.before("Bash", command="rm -rf src; false")
        sh(repo, "rm -rf src")
        assert "changed 3 files: " in editor.after("PostToolUseFailure")
        assert not server or len(hook_calls(server)) == 3
    listed = run_loom(repo, "undo", "list").stdout
    assert "Bash" in listed and "rm -rf src; false" in listed and "Tidy up the sources x" in listed
    prompts = run_loom(repo, "rewind", "--prompts").stdout
    assert prompts.startswith("  1  ") and "Tidy up the sources x" in prompts
    assert run_loom(repo, "rewind", "1", "--yes").returncode == 0
    assert copy_of(repo) == before


def test_secrets_are_refused_and_nothing_else_is(editor, repo, server, tmp_path):
    (repo / "plain").symlink_to(".env")
    for tool, arguments in [
        ("Read", {"file_path": str(repo / ".env")}),
        ("Read", {"file_path": "plain"}),
        ("Grep", {"pattern": "KEY", "path": ".env"}),
        ("Grep", {"pattern": "KEY", "glob": "**/.env*"}),
        ("Write", {"file_path": ".env"}),
        ("Bash", {"command": "ls && cat .env | head"}),
    ]:
        assert "deny rule" in editor.before(tool, **arguments)
    assert not editor.before("Grep", pattern="x", glob="*.py")
    assert not editor.before("Read", file_path=str(tmp_path / "elsewhere"))
    assert not editor.before("mcp__loom__file_read", file_path=".env")
    assert "loom_hook" not in str(server.ask("tools/list"))
    assert "error" in server.answer(server.begin("loom_hook", moment="start", conversation="x"))


def test_a_decision_comes_once_a_conversation_and_again_after_a_compaction(editor, repo, server):
    server.call("decision_log", node_type="decision", title="Keep x at one", files=["src/app.py"])
    assert "Keep x at one" in editor.told("SessionStart", source="startup")
    assert "Keep x at one" in editor.read(repo / "src/app.py")
    assert not editor.read(repo / "src/app.py")
    assert "Keep x at one" in ClaudeCode(repo).read("src/app.py")
    other = ClaudeCode(repo)
    assert not other.before("Bash", command="rg x src") and not other.after()
    assert not other.before("Bash", command="sed -n 1,9p src/app.py")
    assert "Keep x at one" in other.after()
    editor.send("SessionStart", source="resume")
    assert not editor.read("src/app.py")
    editor.send("SessionStart", source="compact")
    assert "Keep x at one" in editor.read("src/app.py")


def test_a_write_that_breaks_the_syntax_is_told_so(editor, repo, server):
    assert not editor.before("Edit", file_path=str(repo / "src/app.py"))
    write(repo, {"src/app.py": "x = (\n"})
    assert "src/app.py parsed before this change" in editor.after()
    assert "Edit" in server.call("undo", action="list")


def test_a_claim_stops_every_editor_but_its_own(editor, server):
    server.call("claim", action="declare", paths=["src/**"], intent="Renaming")
    assert not editor.before("Write", file_path="src/new.py")
    assert "Renaming" in as_another_editor(editor, "Write", file_path="src/new.py")
    assert not as_another_editor(editor, "Write", file_path="README.md")


def test_the_briefing_has_a_claim_for_every_editor_but_its_own(editor, server):
    server.call("claim", action="declare", paths=["src/**"], intent="Renaming")
    assert "Renaming" not in editor.told("SessionStart")
    assert "Renaming" in from_another_process(editor.event("SessionStart"))


def test_a_read_only_server_stops_only_its_own_editor(editor, repo):
    with Wire(repo, (*SERVE, "--read-only")):
        assert "read-only" in editor.before("Write", file_path="README.md")
        assert not editor.before("Read", file_path="README.md")
        assert not as_another_editor(editor, "Write", file_path="README.md")


def test_the_variable_and_the_settings_each_make_a_project_read_only(editor, repo):
    with Wire(repo):
        guarded = ClaudeCode(repo, {"LOOM_READ_ONLY": "true"})
        assert "read-only" in guarded.before("Write", file_path="README.md")
    write(repo, {".loom.toml": "[mcp]\nread_only = true\n"})
    assert "read-only" in editor.before("Write", file_path="README.md")


def test_a_worktree_is_its_own_project(repo, server):
    git(repo, "worktree", "add", "-q", "trees/one")
    inside = ClaudeCode(repo / "trees/one/src")
    assert not inside.before("Bash", command="rm app.py")
    sh(inside.cwd, "rm app.py")
    assert "changed 1 file: src/app.py" in inside.after()
    assert "deny rule" in inside.before("Read", file_path=str(repo / ".env"))
    assert not inside.before("Read", file_path=str(repo / "README.md"))
    assert not hook_calls(server)


def test_edits_after_a_declined_command_are_not_put_down_to_it(editor, repo, server):
    assert not editor.before("Bash", command="make")
    write(repo, {"README.md": "by hand\n"})
    editor.send("Stop")
    assert "outside" in server.call("undo", action="list")

    assert not editor.before("Bash", command="make again")
    write(repo, {"README.md": "by hand again\n"})
    assert not editor.before("Bash", command="ls")
    assert "job or outside `make again` README.md" in server.call("undo", action="list")


@pytest.mark.parametrize("follows_a_declined_one", [False, True])
def test_a_command_that_was_taken_for_a_job_lists_all_its_files(
    editor, repo, server, follows_a_declined_one
):
    if follows_a_declined_one:
        assert not editor.before("Bash", command="declined")
    assert not editor.before("Bash", command="build")
    build = editor.call
    assert not editor.before("Bash", command="ls") and not editor.after()  # As 20 s would do.
    write(repo, {"early.txt": "a\n"})
    checkpoint(server)
    write(repo, {"late.txt": "b\n"})
    said = editor.told("PostToolUse", **build)
    assert "changed 2 files: early.txt, late.txt" in said
    assert follows_a_declined_one or "this was recorded in parts" in said


def test_no_fault_gets_in_the_way(editor, repo, tmp_path):
    write(tmp_path, {"broken/platformdirs.py": "raise ImportError\n", "file": ""})
    event = editor.event("PreToolUse", tool_name="Bash", tool_input={"command": "ls"})

    def passes(client="claude-code", input=event, **env):
        done = run_loom(repo, "hook", client, input=input, env=env)
        return done.returncode == 0 and done.stdout in ("", "{}")

    assert passes(PYTHONPATH=str(tmp_path / "broken"))
    assert passes(XDG_STATE_HOME=str(tmp_path / "file"))
    assert passes("unknown") and passes("--odd")
    assert all(passes(input=each) for each in ("", "\0{", "[" * 99_999, "x" * (40 << 20)))
    write(repo, {".loom.toml": "[mcp"})
    assert passes()


def test_a_frozen_server_neither_holds_a_hook_up_nor_lifts_its_guard(editor, repo):
    with Wire(repo) as server:
        server.process.send_signal(signal.SIGSTOP)
        assert "deny rule" in editor.before("Read", file_path=".env")
