"""A passing shortage leaves nothing broken once it has passed."""

import errno
import os
import subprocess
import threading

import pytest

from loom import Http, Server
from loom.project.project import Project
from loom.project.settings.places import user_file
from loom.services.control import client, server
from support.waiting import until


def fail_once(monkeypatch, owner, name, error, when=lambda *_: True):
    real, pending = getattr(owner, name), [error]

    def failing(*arguments, **keywords):
        if pending and when(*arguments):
            raise pending.pop()
        return real(*arguments, **keywords)

    monkeypatch.setattr(owner, name, failing)
    return pending


def no_descriptor():
    return OSError(errno.EMFILE, os.strerror(errno.EMFILE))


def test_the_login_path_is_asked_for_again(project, home, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/sh")
    (home / ".profile").write_text("PATH=/from/profile:$PATH; export PATH\n")
    opened = Project(project)
    fail_once(monkeypatch, subprocess, "Popen", no_descriptor())
    with pytest.raises(OSError):
        opened.environment()
    assert "/from/profile" in opened.environment()["PATH"]


@pytest.mark.parametrize("lacking", ["thread", "descriptor"])
def test_a_module_is_imported_again_without_being_saved(project, monkeypatch, lacking):
    user_file().parent.mkdir(parents=True, exist_ok=True)
    user_file().write_text('[tools]\nmodules = ["mine.py"]\n')
    user_file().with_name("mine.py").write_text(
        "from loom import tool\n@tool\ndef mine() -> str:\n    return 'here'\n"
    )
    if lacking == "thread":
        error, when = RuntimeError("can't start new thread"), lambda t: t.name == "import mine.py"
        pending = fail_once(monkeypatch, threading.Thread, "start", error, when)
    else:
        pending = fail_once(monkeypatch, Project, "open_port", no_descriptor())
    with Server(project=project).start(Http(port=0)) as running:
        until(lambda: "mine" in [each["name"] for each in running.tools()])
    assert not pending


def test_the_control_socket_comes_back(project, monkeypatch):
    with Server(project=project, tools=[]).start(Http(port=0)) as running:
        [services] = [c.actor for c in running.supervisor.which_children() if c.id == "services"]
        [control] = [c.actor for c in services.which_children() if c.id == "control"]
        pending = fail_once(monkeypatch, server, "socket_address", no_descriptor())
        control.kill()
        until(lambda: not pending and client.servers())
