import os
import shlex
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import pytest

from loom import Server
from loom.project.sandbox import kernel
from loom.project.settings.places import cache_folder, state_folder, user_file
from support.calls import refused
from support.command import run_loom
from support.repos import commit, git, write

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(bool(kernel.missing()), reason="this kernel has no sandbox"),
]

PYTHON = shlex.quote(sys.executable)


@pytest.fixture
def outside(home, monkeypatch):
    """A home folder that is not under the temp folder, where the sandbox allows everything."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        shutil.copy(home / ".gitconfig", folder)
        monkeypatch.setenv("HOME", folder)
        yield Path(folder).resolve()


@pytest.fixture
def project(outside):
    (outside / "proj").mkdir()
    return outside / "proj"


def started(project, **settings):
    return Server(project=project, settings={f"shell.{k}": v for k, v in settings.items()}).start()


def test_a_command_cannot_write_outside_and_is_told_the_setting(loom, outside):
    write(outside, {"precious": "kept"})
    for folder in user_file().parent, cache_folder():
        folder.mkdir(parents=True)
    attempts = [f"touch {folder}/new" for folder in (state_folder(), cache_folder())]
    attempts += [f"touch {user_file()}", "echo > ~/precious", "rm ~/precious", "mv ~/precious ."]
    attempts += ["ln -s ~/precious link && echo > link", "truncate -s 0 ~/precious"]
    for command in attempts:
        assert "loom allow" in refused(loom, "command_failed", "shell", command=command)
    refused(loom, "command_failed", "shell", command="ln ~/precious hard")
    assert (outside / "precious").read_text() == "kept"
    sandbox = loom.call("server_info")["sandbox"]
    assert sandbox["active"] and sandbox["exposed"] == []


def test_a_job_and_a_hook_are_confined_too(repo, loom, outside):
    loom.call("shell", command="touch ~/new", background=True)
    assert "[shell] writable" in loom.call("shell_job", action="wait", job="1")
    write(repo, {"a": "", ".git/hooks/pre-commit": "#!/bin/sh\ntouch ~/new\n"})
    (repo / ".git/hooks/pre-commit").chmod(0o755)
    args = {"message": "Add a", "files": ["a"]}
    assert "[shell] writable" in refused(
        loom, "command_failed", "git", operation="commit", args=args
    )
    assert not (outside / "new").exists()


def test_a_module_is_confined_from_its_import_yet_writes_through_the_workspace(project, outside):
    module = """
import contextlib, os, loom
with contextlib.suppress(PermissionError):
    open(os.path.expanduser("~/new"), "w")

@loom.tool
def save(ctx: loom.Context) -> str:
    return ctx.workspace.write_text("saved", "text")
"""
    write(project, {".loom.toml": '[tools]\nmodules = ["m.py"]', "m.py": module})
    run_loom(project, "trust", "--yes")
    with started(project) as running:
        change = running.call("save")
        assert (project / "saved").read_text() == "text"
        running.call("undo", change=change)
    assert not (outside / "new").exists() and not (project / "saved").exists()


def test_the_settings_open_a_folder_or_lift_the_sandbox(project, outside):
    (outside / "open").mkdir()
    with started(project, writable=["~/open"]) as running:
        running.call("shell", command="touch ~/open/new")
    with started(project, sandbox=False) as running:
        running.call("shell", command="touch ~/new")
        assert not running.call("server_info")["sandbox"]["active"]
    assert (outside / "open/new").exists() and (outside / "new").exists()


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_the_network_can_be_cut_loopback_too(project, kind):
    with socket.socket(type=kind) as server:
        server.bind(("127.0.0.1", 0))
        if kind == socket.SOCK_STREAM:
            server.listen()
        code = f"import socket; s = socket.socket(type={kind:d}); s.connect({server.getsockname()})"
        command = f"{PYTHON} -c {shlex.quote(code)}"
        with started(project) as running:
            running.call("shell", command=command)
        with started(project, network=False) as running:
            assert "network = false" in refused(running, "command_failed", "shell", command=command)


def test_ordinary_work_does_not_notice(loom, project):
    test = """
import multiprocessing, os, tempfile
def test_it():
    with multiprocessing.Pool(2) as pool, tempfile.TemporaryFile():
        assert pool.map(abs, [-1]) == [1] and os.isatty(os.openpty()[1])
"""
    package = {"p/p.py": "", "p/pyproject.toml": '[project]\nname = "p"\nversion = "1"\n'}
    write(project, {"test_it.py": test, **package})
    steps = [
        f"{PYTHON} -m pytest -q",
        "git init -q && git add . && git commit -qm First",
        f"(cd p && {PYTHON} -m hatchling build -t wheel) && {PYTHON} -m venv --without-pip env",
        f"{PYTHON} -m pip --python env/bin/python install -q --no-index p/dist/*.whl",
        "env/bin/python -c 'import p' && echo said > /dev/stderr && cat <(echo piped) > /dev/null",
    ]
    for step in steps:
        assert "exit code 0" in loom.call("shell", command=step, timeout_ms=100_000)


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_npm_installs_through_its_cache(loom, project, outside):
    write(project, {"package.json": "{}", "dep/package.json": '{"name": "d", "version": "1.0.0"}'})
    command = "npm pack ./dep && npm install --offline --no-audit ./d-1.0.0.tgz"
    loom.call("shell", command=f"export npm_config_update_notifier=false; {command}")
    assert (project / "node_modules/d").is_dir() and os.listdir(outside / ".npm")


def test_a_commit_works_in_a_worktree_whose_main_files_stay_out_of_reach(repo, outside):
    commit(repo, {"a": "1"})
    git(repo, "worktree", "add", "-q", linked := outside / "linked")
    write(linked, {"a": "2"})
    with started(linked) as running:
        running.call("git", operation="commit", args={"message": "Second", "files": ["a"]})
        refused(running, "command_failed", "shell", command=f"touch {repo}/new")
    assert "Second" in git(repo, "log", "linked")


def test_a_git_file_grants_a_submodules_data_but_not_a_strangers(repo, outside):
    git(outside, "init", "-q", "other")
    commit(outside / "other", {"a": "1"})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", outside / "other", "sub")
    with started(repo / "sub") as running:
        running.call("shell", command="git commit -qm Empty --allow-empty")
    write(outside, {"unpacked/.git": f"gitdir: {repo}/.git\n"})
    with started(outside / "unpacked") as running:
        refused(running, "command_failed", "shell", command=f"touch {repo}/.git/hooks/pre-commit")


def test_git_does_not_half_switch_a_tree_that_is_larger_than_the_project(repo):
    commit(repo, {"app/a": "1", "b": "1"})
    with started(repo / "app") as running:
        running.call("git", operation="switch", args={"name": "new", "create": True})
        said = refused(running, "denied", "git", operation="switch", args={"name": "main"})
    assert "[shell] writable" in said
    with started(repo / "app", writable=[".."]) as running:
        running.call("git", operation="switch", args={"name": "main"})


def test_stricter_settings_replace_the_process_and_stop_jobs(loom, project):
    before = loom.call("shell", command="echo $PPID")
    loom.call("shell", command="sleep 60", background=True)
    write(project, {".loom.toml": "[shell]\nnetwork = false"})
    loom.supervisor.reloader.reload()
    assert loom.call("shell", command="echo $PPID") != before
    assert "became stricter" in loom.call("shell_job", action="wait", job="1")


def test_a_kernel_with_no_sandbox_is_reported_and_may_be_refused(project, monkeypatch, caplog):
    monkeypatch.setattr(kernel, "missing", lambda: "too old")
    with started(project) as running:
        assert running.call("shell", command="echo hi").startswith("hi")
        assert running.call("server_info")["sandbox"] == {"active": False, "reason": "too old"}
    assert "no sandbox" in caplog.text
    with started(project, sandbox="required") as running:
        refused(running, "not_configured", "shell", command="true", background=True)
        refused(running, "not_configured", "git", operation="status")
        running.call("directory_list")


@pytest.mark.parametrize(("wrapper", "own"), [("gradlew", ".gradle"), ("app/mvnw", ".m2")])
def test_a_wrappers_first_run_can_keep_its_download(project, outside, wrapper, own):
    write(project, {wrapper: f"mkdir -p ~/{own}/wrapper/dists/1 && ! touch ~/{own}/init.gradle"})
    with started(project) as loom:
        loom.call("shell", command=f"sh {wrapper}")
    assert (outside / own / "wrapper/dists/1").is_dir()


@pytest.mark.linux_only("XDG_CACHE_HOME")
def test_caches_that_the_profile_moves_are_granted_there(project, outside, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    write(outside, {".profile": "export XDG_CACHE_HOME=~/moved\n", "moved/pip/old": ""})
    with started(project) as loom:
        loom.call("shell", command="touch $XDG_CACHE_HOME/pip/new")
    assert (outside / "moved/pip/new").exists()


def test_a_push_to_a_folder_that_is_not_granted_gets_the_hint(repo, loom, outside):
    commit(repo, {"a": "1\n"})
    git(outside, "init", "-q", "--bare", "remote.git")
    said = refused(loom, "command_failed", "shell", command="git push ~/remote.git HEAD:main")
    assert "[loom] the sandbox" in said


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_a_refusal_early_in_a_pipeline_gets_the_hint(loom, project):
    write(project, {"package/package.json": '{"name": "local", "version": "1.0.0"}'})
    command = "npm i -g --offline --no-update-notifier --prefix ~/global ./package 2>&1 | tail"
    said = loom.call("shell", command=command)
    assert "stage 1 of 2 in a pipeline had exit code" in said and "[loom] the sandbox" in said
