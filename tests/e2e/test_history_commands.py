"""`loom rewind`, `loom checkpoint` and `loom history`, as installed."""

import json
import os
import subprocess

from support.command import LOOM, run_loom
from support.history import copy_of
from support.repos import write


def at_terminal(project, *arguments, answer, meanwhile=lambda: None):
    """Run it on a terminal, and answer its question. Returns what it showed before and after."""
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([LOOM, *arguments], cwd=project, **streams), open(ours, "r+b", 0) as tty:
        os.close(theirs)
        before = after = b""
        while b"[y/N]" not in before:
            before += tty.read(4096)
        meanwhile()
        tty.write(f"{answer}\n".encode())
        try:
            while chunk := tty.read(4096):
                after += chunk
        except OSError:  # Linux's way of saying that the terminal has closed.
            pass
    return before.decode(), after.decode()


def test_a_rewind_asks_and_then_goes_to_the_moment_that_it_showed(project):
    write(project, {"f": "one\n"})
    run_loom(project, "checkpoint")
    (project / "f").write_text("two\n")
    shown, _ = at_terminal(project, "rewind", answer="")
    assert "changed f +1 -1" in shown
    assert "@@" not in shown
    assert (project / "f").read_text() == "two\n"

    _, said = at_terminal(project, "rewind", answer="y", meanwhile=(project / "late").touch)
    assert (project / "f").read_text() == "one\n"
    assert "deleted late" in said


def test_only_the_users_own_command_restores_settings_and_secrets(project):
    settings = '[mcp]\nsurface = "core"\n[tools]\ndisabled = ["undo"]\n[history]\nsecrets = true\n'
    write(project, {".loom.toml": settings, ".env": "hunter2\n", "sub/f": "1", "g": "1"})
    run_loom(project, "trust", "--yes")
    assert run_loom(project, "checkpoint", "good").stdout.endswith(": good\n")
    assert run_loom(project, "completion", "bash", "--after", "rewind", "g").stdout == "good\n"
    changed = {".loom.toml": "[history]\nsecrets = true\n", ".env": "x", "sub/f": "2", "g": "2"}
    write(project, changed)

    run_loom(project / "sub", "rewind", "good", "--paths", "f")
    assert [(project / name).read_text() for name in ("sub/f", "g")] == ["1", "2"]
    run_loom(project, "call", "undo", "action=rewind", "to=good")
    assert [(project / name).read_text() for name in ("g", ".env")] == ["1", "x"]
    assert (project / ".loom.toml").read_text() != settings
    done = run_loom(project, "rewind", "good")
    assert "1 denied file" in done.stdout
    assert [(project / n).read_text() for n in (".loom.toml", ".env")] == [settings, "hunter2\n"]


def test_a_running_server_carries_on_after_its_history_is_cleared(loom, project):
    write(project, {".gitignore": "build\n", "build/o": "", ".env": "x"})
    loom.call("shell", command="echo 1 > f")
    loom.call("file_write", path="g", content="1")
    status = run_loom(project, "history").stdout
    assert "Not covered: build (an ignored folder" in status
    assert "Not covered: 1 file (denied)" in status
    at_terminal(project, "history", "clear", answer="n")
    assert loom.call("server_info")["history"]["changes"] >= 2

    at_terminal(project, "history", "clear", answer="y")
    assert loom.call("undo", action="list") == "No changes are recorded."
    loom.call("shell", command="rm f")
    loom.call("undo", action="rewind")
    assert (project / "f").read_text() == "1\n"


def test_a_read_only_project_is_neither_rewound_nor_cleared(project):
    for command in ["rewind"], ["history", "clear"]:
        done = run_loom(project, *command, env={"LOOM_READ_ONLY": "1"})
        assert (done.returncode, "read-only" in done.stderr) == (1, True)


def test_files_written_before_the_first_look_do_not_pass_for_new_ones(project):
    write(project, {"src/a": "old\n", "b": "old\n", "c": "old\n", "d": "old\n"})
    before = copy_of(project)
    run_loom(project, "call", "file_write", "path=src/a", "content=new")
    operations = [
        {"op": "file.append", "path": "b", "content": "new"},
        {"op": "file.delete", "path": "c"},
        {"op": "file.create", "path": "made/e"},
    ]
    run_loom(project, "call", "execute_plan", "--json", json.dumps({"operations": operations}))
    rows = [line.split() for line in run_loom(project, "undo", "list").stdout.splitlines()]
    assert [row[3] for row in rows] == ["execute_plan", "file_write"]
    run_loom(project, "rewind", rows[-1][0])
    assert copy_of(project) == before
