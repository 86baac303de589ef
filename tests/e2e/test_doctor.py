import json
import os
import select
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from support.command import LOOM, run_loom
from support.repos import write
from support.upstreams import configure, local, toml


def doctor(folder, **env):
    """Its exit code, and a function that gives the lines of one state and topic."""
    done = run_loom(folder, "doctor", env={"PATH": "/usr/bin:/bin", **env})
    assert done.stderr == ""
    rows = [line.split(None, 2) for line in done.stdout.splitlines()]
    return done.returncode, lambda *key: "\n".join(r[2] for r in rows if tuple(r[:2]) == key)


def test_a_good_set_up_passes_with_real_calls_and_no_request_to_the_model(repo):
    configure(local("docs"))
    run_loom(repo, "install", "codex")
    with socket.create_server(("127.0.0.1", 0)) as model:
        url = f"http://127.0.0.1:{model.getsockname()[1]}"
        write(repo, {".loom.toml": f'[model]\neditor = "openai:m"\nbase_url = "{url}"\n'})
        run_loom(repo, "trust", "--yes")
        code, said = doctor(repo)
        assert select.select([model], [], [], 0)[0] == []
    assert code == 0
    assert all(said("ok", topic) for topic in ("root", "settings", "trust", "git", "model"))
    assert "docs has" in said("ok", "upstreams") and "codex" in said("ok", "editors")
    assert "directory_list answered.\nshell answered." in said("ok", "server")


def test_nothing_that_a_cloned_repository_names_is_started(repo):
    mark = f"open({str(repo / 'ran')!r}, 'w')"
    server = {"name": "x", "command": sys.executable, "args": ["-c", mark]}
    entry = {"command": sys.executable, "args": ["-c", mark, "loom", "mcp"]}
    settings = toml(server) + 'tools.modules = ["mine.py"]\n'
    editor = json.dumps({"mcpServers": {"loom": entry}})
    write(repo, {".loom.toml": settings, "mine.py": mark, "loom.py": mark, ".mcp.json": editor})
    code, said = doctor(repo)
    assert code == 0 and "loom trust" in said("warn", "trust") and said("ok", "server")
    assert not (repo / "ran").exists()


def test_each_failure_comes_with_its_repair(project):
    dead = {"name": "dead", "command": "/missing"}
    write(project, {".loom.toml": toml(dead) + 'tools.modules = ["a.py"]\n', "a.py": "1 / 0"})
    stale = {"command": "/old/loom", "args": ["mcp"], "env": {"LOOM_PROJECT_PATH": "/gone"}}
    write(project, {".cursor/mcp.json": json.dumps({"mcpServers": {"mine": stale}})})
    write(project, {".zed/settings.json": "{,"})
    run_loom(project, "trust", "--yes")
    run_loom(project, "install", "opencode")
    code, said = doctor(project, LOOM_MODEL="anthropic:m")
    assert code == 1 and "git init" in said("warn", "git")
    assert "ANTHROPIC_API_KEY" in said("FAIL", "model")
    assert "loom servers remove dead" in said("FAIL", "upstreams")
    assert "ZeroDivisionError" in said("FAIL", "server")
    for words in "install cursor --scope project --name mine", "/gone", "not on PATH", "valid JSON":
        assert words in said("FAIL", "editors")


def test_broken_settings_fail_and_the_independent_checks_still_run(repo):
    write(repo, {".loom.toml": "[mcp]\nsurfce = 'core'\n"})
    code, said = doctor(repo)
    assert code == 1 and "'surface'" in said("FAIL", "settings")
    assert said("ok", "git") and said("skip", "server")


def test_the_home_folder_is_no_project(home):
    code, said = doctor(home)
    assert code == 1 and "--project" in said("FAIL", "root")


def test_a_server_that_is_switched_off_fails(repo):
    write(repo, {".loom.toml": "mcp.server_enabled = false\n"})
    code, said = doctor(repo)
    assert code == 1 and "server_enabled = true" in said("FAIL", "server")


def test_a_read_only_http_project_is_tried_without_a_port(repo):
    write(repo, {".loom.toml": "[mcp]\ntransport = 'http'\nread_only = true\nsurface = 'core'\n"})
    code, said = doctor(repo)
    assert code == 0 and "directory_list answered" in said("ok", "server")


@pytest.mark.long
def test_a_slow_check_shows_progress_on_a_terminal(repo):
    # The path is absolute, because a user's upstream does not run in the project.
    wait = f"until test -e '{repo}/go'; do sleep 0.05; done"
    configure({"name": "slow", "command": "sh", "args": ["-c", wait]})
    ours, theirs = os.openpty()
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [LOOM, "doctor"], cwd=repo, env=env, stdout=subprocess.PIPE, stderr=theirs
    ) as run:
        os.close(theirs)
        shown = b""
        try:
            while b"Checking upstreams" not in shown:
                shown += os.read(ours, 4096)
        finally:
            write(repo, {"go": ""})
        with suppress(OSError):
            while os.read(ours, 4096):
                pass
        output = run.stdout.read()
    os.close(ours)
    assert b"FAIL  upstreams" in output and b"\x1b" not in output


def test_an_http_project_fails_the_users_entries_that_would_serve_it(repo, home):
    (home / "other").mkdir()
    run_loom(repo, "install", "cursor", "--scope", "user")
    run_loom(repo, "install", "claude-desktop")
    run_loom(repo, "install", "cline", "--project", home / "other")
    write(repo, {".loom.toml": "[mcp]\ntransport = 'http'\n"})
    _, said = doctor(repo)
    assert said("FAIL", "editors").count("It needs stdio") == 2 and "cline" in said("ok", "editors")


def test_a_module_fails_by_what_the_server_reports_and_not_by_its_log(repo):
    loud = "print('The module x did not load: only words', flush=True)\n"
    settings = '[mcp]\nsurface = "core"\n[tools]\nmodules = ["loud.py", "bad.py"]\n'
    write(repo, {".loom.toml": settings, "loud.py": loud, "bad.py": "1 / 0"})
    run_loom(repo, "trust", "--yes")
    _, said = doctor(repo)
    assert "ZeroDivisionError" in said("FAIL", "server")
    assert "only words" not in said("FAIL", "server")
    assert "only words" in said("warn", "server") and "bad.py" not in said("warn", "server")


@pytest.mark.long
def test_a_module_that_is_slow_to_import_is_only_a_warning(repo):
    slow = "import threading\nthreading.Event().wait()\n"
    write(repo, {".loom.toml": '[tools]\nmodules = ["slow.py"]\n', "slow.py": slow})
    run_loom(repo, "trust", "--yes")
    _, said = doctor(repo)
    assert "still being imported" in said("warn", "server") and not said("FAIL", "server")
