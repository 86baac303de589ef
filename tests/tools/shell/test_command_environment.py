import os

import pytest

from loom import Server
from loom.project.project import Project
from support.calls import refused
from support.no_history import loom as loom
from support.repos import write

pytestmark = pytest.mark.slow

PROFILE = """
export JAVA_HOME='/opt/my jdk' TWO_LINES='a=1
b' STARTED_WITH=profile TMPDIR=/nowhere BASH_ENV=~/.profile
export LOOM_MCP_AUTH_TOKEN=hunter2 NPM_TOKEN=hunter2 AWS_SECRET_ACCESS_KEY=hunter2
export DATABASE=postgres://me:hunter2@db/x PLAIN=ghp_hunter2
NOT_EXPORTED=hunter2
"""


def make_environment(folder):
    write(folder, {"pyvenv.cfg": "", "bin/checker": '#!/bin/sh\necho "in $VIRTUAL_ENV"\n'})
    (folder / "bin/checker").chmod(0o755)


def test_commands_and_jobs_get_the_profiles_variables_but_not_its_secrets(
    project, home, monkeypatch
):
    write(home, {".profile": PROFILE})
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("STARTED_WITH", "editor")
    with Server(project=project).start() as loom:
        loom.call("shell", command="env", background=True)
        for text in (
            loom.call("shell", command="env"),
            loom.call("shell_job", action="wait", job="1"),
        ):
            assert "JAVA_HOME=/opt/my jdk\n" in text and "TWO_LINES=a=1\nb\n" in text
            assert "STARTED_WITH=editor\n" in text
            assert "hunter2" not in text and "/nowhere" not in text


def test_a_command_that_lacks_a_withheld_variable_is_told_why(home, monkeypatch, request):
    for name in "NPM_TOKEN", "SSH_AUTH_SOCK":
        monkeypatch.delenv(name, raising=False)
    write(home, {".profile": "export NPM_TOKEN=hunter2 SSH_AUTH_SOCK=/nowhere"})
    loom = request.getfixturevalue("loom")

    def failure(output):
        return refused(loom, "command_failed", "shell", command="cat; false", stdin=output)

    assert "login shell's NPM_TOKEN, since" in loom.call("shell", command='echo "${NPM_TOKEN}"')
    for output in "KeyError: 'NPM_TOKEN'", "npm error code E401":
        assert "login shell's NPM_TOKEN, since" in (said := failure(output))
        assert "hunter2" not in said
    said = failure("git@host: Permission denied (publickey).")
    assert "login shell's SSH_AUTH_SOCK, since" in said and "sandbox" not in said
    assert "login shell" not in failure("401 tests failed")
    assert "login shell" not in loom.call("shell", command="NPM_TOKEN=x; echo $NPM_TOKEN")


def test_an_upstream_gets_only_the_path_from_the_profile(project, home):
    write(home, {".profile": "export PATH=/from/profile:$PATH FROM_PROFILE=1"})
    variables = Project(project).environment(profile=False)
    assert "/from/profile" in variables["PATH"] and "FROM_PROFILE" not in variables


def test_a_failing_python_command_names_the_environment_that_is_not_active(loom, project):
    make_environment(project / ".venv")
    (project / "src").mkdir()

    def failure(command, **arguments):
        return refused(loom, "command_failed", "shell", command=command, **arguments)

    for command in "checker", "cd src && X=1 python3 -c 'import no_such_module'":
        assert "`. .venv/bin/activate &&`" in failure(command)
    assert "`. ../.venv/bin/activate &&`" in failure("checker", cwd="src")
    for command in "false", "ls no_such.py", ".venv/bin/checker; python3 -c 'exit(1)'":
        assert "virtual environment" not in failure(command)


def test_activate_takes_effect_once_the_environment_exists(project):
    with Server(project=project, settings={"shell.activate": True}).start() as loom:
        refused(loom, "command_failed", "shell", command="checker")
        make_environment(project / ".venv")
        assert loom.call("shell", command="checker").startswith(f"in {project}/.venv\n")
        loom.call("shell", command="checker", background=True)
        assert loom.call("shell_job", action="wait", job="1").startswith(f"in {project}/.venv\n")
        own_path = loom.supervisor.project.environment()["PATH"]
        assert f"{project}/.venv/bin" not in own_path.split(os.pathsep)


def test_activate_may_name_the_environment(project):
    with Server(project=project, settings={"shell.activate": "tools/py"}).start() as loom:
        assert "names tools/py" in refused(loom, "command_failed", "shell", command="checker")
        make_environment(project / "tools/py")
        assert loom.call("shell", command="checker").startswith(f"in {project}/tools/py\n")


def test_a_cloned_project_cannot_activate_its_own_programs(project):
    make_environment(project / ".venv")
    write(project, {".loom.toml": "[shell]\nactivate = true\n"})
    with Server(project=project).start() as loom:
        assert "not found" in refused(loom, "command_failed", "shell", command="checker")
