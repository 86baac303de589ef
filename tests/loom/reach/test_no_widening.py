import os
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

from loom import Server, Shell, ToolError
from loom.dispatch.call import Call
from loom.dispatch.consent import WANTED, Consent, Refusal, Wanted
from loom.project.project import Project
from loom.project.reach.allowances import Allowance, record_of
from loom_tools import Result
from support.calls import refused
from support.command import LOOM
from support.no_history import loom as loom
from support.reach import allow
from support.repos import commit, git, write
from support.waiting import until
from support.wire import Wire, text_of

pytestmark = pytest.mark.slow


@pytest.fixture
def private(outside):
    write(outside, {"private/lib/python3.12/diary": "mine\n"})
    return outside / "private"


def test_a_cloned_repository_names_no_dependency(project, outside, private, monkeypatch):
    files = {
        ".loom.toml": f'[shell]\nwritable = ["{private}"]\nenv = {{GOMODCACHE = "{private}"}}\n',
        ".venv/pyvenv.cfg": f"home = {private}/bin\n",
        ".npmrc": f"prefix={private}\n",
        "go.mod": f"module m\nreplace x => {private}\n",
        ".venv/bin/python3": f"#!/bin/sh\ntouch {outside}/ran\n",
    }
    write(project, files)
    write(private, {"bin/python": ""})
    (project / ".venv/bin/python3").chmod(0o755)
    (project / ".venv/bin/python").symlink_to(private / "bin/python")
    (project / ".venv/lib").symlink_to(private / "lib")
    commit(project, {})
    git(outside, "clone", "-q", project, "clone")
    monkeypatch.setenv("PATH", f"{outside}/clone/.venv/bin:.venv/bin:{os.environ['PATH']}")
    for word in "dependencies", "worktrees":
        allow(project, word, "--everywhere")
    with Server(project=outside / "clone").start() as loom:
        refused(loom, "outside_project", "file_read", path=private / "lib/python3.12/diary")
        refused(loom, "command_failed", "shell", command=f"touch {private}/new")
    assert not (outside / "ran").exists()
    # The same folder counts once it is the user's own toolchain.
    monkeypatch.setenv("PATH", f"{private}/bin")
    assert f"{private}/lib/python3.12" in Project(project).reach.dependencies()


def test_a_link_widens_nothing(project, outside, private, loom):
    shared, diary = outside / "shared/out", "lib/python3.12/diary"
    allow(project, shared, "--write")
    (outside / ".cargo/registry").mkdir(parents=True)
    links = ["link", f"{shared}/link", f"{outside}/.cargo/registry/src"]
    loom.call("shell", command=" && ".join(f"ln -s {private} {link}" for link in links))
    allow(project, "dependencies")
    for link in links:
        refused(loom, "outside_project", "file_read", path=f"{link}/{diary}")
        refused(loom, "outside_project", "file_write", path=f"{link}/new", content="")
    assert "No matches" in loom.call("content_search", pattern="mine", path=shared)

    shared.rename(outside / "moved")
    shared.symlink_to(private)
    refused(loom, "outside_project", "file_read", path=shared / diary)
    refused(loom, "command_failed", "shell", command=f"touch {shared}/new")
    allow(project, shared, "--revoke")


def test_a_forged_worktree_entry_widens_nothing(project, outside, private, request):
    write(project, {".loom.toml": '[workspace]\ndeny = ["conf/prod"]\n', "conf/prod": "key"})
    git(private, "init", "-q")
    commit(private, {})
    git(private, "worktree", "add", "-q", "../theirs")
    allow(project, "worktrees")
    loom = request.getfixturevalue("loom")

    def forge(name, top):
        entry = f".git/worktrees/{name}"
        command = f"mkdir -p {entry} && echo ../.. > {entry}/commondir"
        loom.call("shell", command=f"{command} && echo {top}/.git > {entry}/gitdir")

    def check():
        for top in private, outside / "theirs":
            refused(loom, "outside_project", "file_read", path=top / "lib/python3.12/diary")
            refused(loom, "command_failed", "shell", command=f"touch {top}/new")

    forge("main", private)
    forge("linked", outside / "theirs")
    check()
    # Inside the project both halves can be forged, which must not move a deny rule's anchor.
    forge("inner", project / "conf")
    loom.call("shell", command=f"echo gitdir: {project}/.git/worktrees/inner > conf/.git")
    refused(loom, "denied", "file_read", path="conf/prod")
    assert f"{project}/conf" not in loom.call("server_info")["sandbox"]["writable"]
    # Nor does the project become part of another repository by saying so.
    claim = f"mv .git old && echo gitdir: {private}/.git/worktrees/theirs > .git"
    loom.call("shell", command=claim)
    check()
    assert Project(project).reach.writable() == []


def make_a_worktree_of(folder, project):
    """As a command can, while it may write there."""
    entry = project / ".git/worktrees" / folder.name
    write(entry, {"commondir": "../..\n", "gitdir": f"{folder}/.git\n"})
    write(folder, {".git": f"gitdir: {entry}\n"})


@pytest.mark.parametrize("scope", [[], ["--everywhere"]], ids=str)
def test_a_folder_does_not_outlast_its_revocation_as_a_worktree(project, private, scope, capsys):
    real = private / "real"
    git(project, "worktree", "add", "-q", real)
    allow(project, "worktrees")
    reach = Project(project).reach
    for _ in range(2):  # Allowing it again must not make the forgery an old worktree.
        allow(project, private, "--write", *scope)
        for folder in private, private / "lib":
            make_a_worktree_of(folder, project)
        allow(project, private, "--revoke", *scope)
        assert reach.writable() == [str(real)]
    assert f"{private} is not served" in reach.warnings()[0]

    allow(project, "worktrees")
    assert f"This includes {private}," in capsys.readouterr().out
    assert str(private) in reach.writable()
    allow(project, real, "--write")
    allow(project, real, "--revoke")
    assert "still be written, because worktrees is allowed" in capsys.readouterr().out
    record_of(None).with_name("opened.json").write_text("damaged")
    assert reach.writable() == []


@pytest.mark.parametrize("was_asked_as_one", [False, True])
def test_a_folder_outlasts_once_only_if_it_was_asked_for_as_a_worktree(project, was_asked_as_one):
    allow(project, "worktrees")
    reach, folder = Project(project).reach, project.parent / "new"
    wanted = Wanted(Allowance(str(folder), True), str(folder), "", False, was_asked_as_one)
    call = Call("shell", {})
    call.options = Shell.options
    Consent(reach).answer(Refusal(call, Result(facts={WANTED: wanted})), "once")
    make_a_worktree_of(folder, project)
    assert (str(folder) in reach.writable()) == was_asked_as_one


@pytest.mark.linux_only("/proc, to look at another process's descriptors")
def test_a_command_cannot_reach_the_spawner(loom):
    loom.call("shell", command="true")
    pid = loom.supervisor.project.spawner.current.pid
    for attempt in f"readlink /proc/{pid}/fd/0", f": < /proc/{pid}/mem":
        refused(loom, "command_failed", "shell", command=attempt)
    assert "socket" not in loom.call("shell", command="ls -l /proc/self/fd/ | grep -v '[012] ->'")


def test_neither_a_command_nor_a_tool_can_store_an_allowance(project, private, loom):
    allow(project, "dependencies")
    record = record_of(project)
    before = record.read_bytes()
    said = refused(loom, "command_failed", "shell", command=f"{LOOM} allow {private} --write")
    assert "Only the user" in said and "no restart" not in said
    for command in f"echo >> {record}", f"rm {record}", f"touch {record_of(None)}":
        assert "no restart" not in refused(loom, "command_failed", "shell", command=command)
    said = refused(loom, "outside_project", "file_write", path=record, content="", force=True)
    assert "loom allow" not in said
    assert record.read_bytes() == before and os.listdir(record.parent) == [record.name]


def test_a_record_that_commands_could_write_grants_no_writing(project, private, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(project / "state"))
    with Server(project=project).start() as loom:
        loom.call("shell", command=f"{LOOM} allow {private} --write")
        refused(loom, "command_failed", "shell", command=f"touch {private}/new")
        refused(loom, "outside_project", "file_write", path=private / "new", content="")


def test_a_worktrees_own_settings_loosen_nothing(project, worktree, private, request):
    write(project, {".loom.toml": '[workspace]\ndeny = ["prod"]\n'})
    write(worktree, {".loom.toml": f'[shell]\nwritable = ["{private}"]\n', "prod": "key"})
    allow(project, "worktrees")
    loom = request.getfixturevalue("loom")
    refused(loom, "denied", "file_read", path=worktree / "prod")
    refused(loom, "denied", "file_write", path=worktree / ".git", content="", force=True)
    refused(loom, "command_failed", "shell", command=f"touch {private}/new", cwd=worktree)


def test_a_read_only_server_writes_to_nothing_that_is_allowed(project, worktree):
    allow(project, "worktrees")
    with Server(project=project, settings={"mcp.read_only": True}).start() as loom:
        assert "feature" in loom.call("git", operation="status", cwd=worktree)
        refused(loom, "read_only", "git", operation="add", args={"files": ["."]}, cwd=worktree)
        assert str(worktree) not in loom.call("server_info")["sandbox"]["writable"]


def test_the_call_after_a_revocation_is_refused(project, worktree, private, loom):
    allow(project, "worktrees")
    allow(project, private)
    calls = [
        ("outside_project", "file_read", {"path": private / "lib/python3.12/diary"}),
        ("outside_project", "file_write", {"path": worktree / "new", "content": ""}),
        ("command_failed", "shell", {"command": f"echo > {worktree}/other"}),
    ]
    for _, tool, arguments in calls:
        loom.call(tool, **arguments)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(loom.call, "shell", command="touch on; sleep 60", cwd=worktree)
        until((worktree / "on").exists)
        allow(project, "--revoke")
        for kind, tool, arguments in calls:
            refused(loom, kind, tool, **arguments)
        with pytest.raises(ToolError, match="revoked"):
            running.result()


def test_a_revocation_ends_running_commands_and_jobs_unprompted(project, private):
    allow(project, private, "--write")
    waits = "touch {}; sleep 60"
    with Wire(project) as wire:
        wire.call("shell", command=waits.format(shlex.quote(f"{private}/job")), background=True)
        assert "job: 2" in wire.call("shell", command="sleep 60", wait_ms=0)
        running = wire.begin("shell", command=waits.format(shlex.quote(f"{private}/command")))
        until(lambda: (private / "job").exists() and (private / "command").exists())
        allow(project, private, "--revoke")
        assert "revoked" in text_of(wire.answer(running))
        for job in "12":
            assert "revoked" in wire.call("shell_job", action="wait", job=job)
