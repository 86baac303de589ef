"""`sandbox = true` for an upstream, and upstreams' tokens in any sandbox."""

import sys
import tempfile
from pathlib import Path

import pytest

from loom import Server
from loom.project.sandbox import kernel
from loom.project.settings.places import logins_folder, state_folder
from support.calls import refused
from support.repos import write
from support.upstreams import configure

pytestmark = pytest.mark.slow
needs_sandbox = pytest.mark.skipif(bool(kernel.missing()), reason="this kernel has no sandbox")

TOKEN = "v1/docs/key/oauth.sqlite3"
EVALUATOR = """
import json, os, socket, sys
for message in map(json.loads, sys.stdin):
    reply = {"error": {"code": -32601, "message": "No such method."}}
    if message["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "up", "version": "1"}}
        reply = {"result": {"protocolVersion": "2025-11-25", **about}}
    elif message["method"] == "tools/list":
        reply = {"result": {"tools": [{"name": "run", "inputSchema": {}}]}}
    elif message["method"] == "tools/call":
        arguments = message["params"]["arguments"]
        try:
            text = eval(arguments["code"]) and "done"
        except PermissionError as error:
            text = str(error) if "blunt" in arguments else "refused"
        content = [{"type": "text", "text": text}]
        reply = {"result": {"content": content, "isError": "blunt" in arguments}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""
UPSTREAM = {"name": "up", "command": sys.executable, "args": ["-c", EVALUATOR], "sandbox": True}


@pytest.fixture
def outside(monkeypatch):
    """A home folder that is not under the temp folder, where the sandbox allows everything."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        monkeypatch.setenv("HOME", folder)
        write(Path(folder), {"proj/file": "", "notes": "mine"})
        yield Path(folder).resolve()


@needs_sandbox
def test_an_upstream_is_confined_whatever_the_shell_is_and_follows_the_guards(outside):
    project = outside / "proj"
    configure(UPSTREAM)
    with Server(project=project, settings={"shell.sandbox": False}).start() as loom:

        def opening(path, mode="r"):
            return loom.call("up_run", code=f"open({str(path)!r}, {mode!r})")

        assert opening(outside / "notes") == opening(project / "new", "w") == "done"
        assert opening("own", "w") == "done" and (state_folder() / "upstreams/up/own").exists()
        assert opening(outside / "notes", "w") == "refused"
        assert loom.call("up_run", code="not os.mkdir(os.environ['UV_TOOL_DIR'])") == "done"
        assert loom.call("up_run", code="socket.socket(type=socket.SOCK_DGRAM)") == "done"

        write(logins_folder(), {TOKEN: "secret"})
        configure(UPSTREAM | {"sandbox": False})
        write(project, {".loom.toml": "[shell]\nnetwork = false\n"})
        loom.supervisor.reloader.reload()
        assert opening(logins_folder() / TOKEN) == opening(outside / "notes", "w") == "refused"
        assert loom.call("up_run", code="socket.socket(type=socket.SOCK_DGRAM)") == "refused"
        if sys.platform == "linux":
            write(outside, {"later": "new"})
            said = refused(
                loom, "command_failed", "up_run", code=f"open('{outside}/later')", blunt=1
            )
            assert f"cannot read {outside}/later, which was made or replaced after it" in said
        assert "restart it for the sandbox of up" in " ".join(loom.call("server_info")["warnings"])


def test_with_no_sandbox_an_upstream_that_asks_for_one_is_not_started(project, monkeypatch):
    monkeypatch.setattr(kernel, "missing", lambda: "no Landlock")
    configure({"name": "up", "command": "touch", "args": [str(project / "ran")], "sandbox": True})
    with Server(project=project).start() as loom:
        said = "The server up is disabled: it has sandbox = true, and this machine has no sandbox"
        assert f"{said}: no Landlock." in loom.call("server_info")["warnings"]
        assert "up_run" not in loom.supervisor.dispatcher.routes
    assert not (project / "ran").exists()


@needs_sandbox
@pytest.mark.skipif(sys.platform != "linux", reason="the limits are Landlock's")
def test_no_tool_reads_a_token_and_commands_read_all_else(outside):
    token = logins_folder() / TOKEN
    with Server(project=outside / "proj").start() as loom:
        loom.call("shell", command="true")  # A worker from before the first login.
        write(logins_folder(), {TOKEN: "secret"})
        for command in f"cat {token}", f"ln -s {token} link; cat link", f"ln {token} hard":
            assert "secret" not in refused(loom, "command_failed", "shell", command=command)
        refused(loom, "outside_project", "file_read", path=str(token))
        loom.call("shell", command=f"cat {token}", background=True)
        assert "Permission denied" in loom.call("shell_job", action="wait", job="1")

        waiting = "until [ -e ~/later/file ]; do sleep 0.02; done; cat ~/later/file"
        loom.call("shell", command=waiting, background=True)
        write(outside, {"later/file": "new"})
        said = loom.call("shell_job", action="wait", job="2")
        assert f"cannot read {outside}/later," in said and "loom allow" not in said
        work = "ls / ~ >/dev/null && mkdir a && ln file a/b && cat a/b ~/notes ~/later/file"
        assert "minenew" in loom.call("shell", command=work)


def test_file_tools_refuse_tokens_that_lie_in_the_project(project, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(project / "st{a,te} [é]"))
    monkeypatch.setenv("HOME", str(project))
    write(logins_folder(), {TOKEN: "secret"})
    with Server(project=project).start() as loom:
        refused(loom, "denied", "file_read", path=str(logins_folder() / TOKEN))
