import os
import subprocess
import sys

import pytest

from loom.project.environment import command_environment, login_path
from support.waiting import all_end, until


def pids_in(path):
    return [int(pid) for pid in path.read_text().split()]


@pytest.fixture
def own_venv(tmp_path, monkeypatch):
    """Loom as if installed in this virtual environment, and started with it active."""
    venv = tmp_path / "tools" / "venv"
    (venv / "bin").mkdir(parents=True)
    monkeypatch.setattr(sys, "prefix", str(venv))
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    monkeypatch.setenv("PATH", f"{venv}/bin/:/usr/bin")
    return venv


@pytest.mark.parametrize("shell", ["/bin/sh", "/bin/bash"])
def test_the_login_path_is_found_among_a_profiles_noise(home, monkeypatch, shell):
    monkeypatch.setenv("SHELL", shell)
    (home / ".profile").write_text(
        "yes hello | head -c 1000000; printf '\\377'; echo oops >&2; read answer\n"
        "export PATH='/my tools:/usr/bin:/bin'; trap 'echo goodbye' EXIT\n"
    )
    assert login_path(timeout=30) == "/my tools:/usr/bin:/bin"


def test_a_profile_that_blocks_is_given_up_on_and_ended(home):
    (home / ".profile").write_text("sleep 60 & echo $$ $! > ~/pids; wait\n")
    assert login_path(timeout=2) == ""
    all_end(pids_in(home / "pids"))


@pytest.mark.linux_only("setsid and /proc")
def test_what_a_profile_starts_is_ended(home):
    (home / ".profile").write_text(
        "sleep 60 & echo $! > ~/pids\n"
        "setsid sh -c 'echo $$ >> ~/pids; touch ~/ready; while :; do :; done' &\n"
        "until [ -e ~/ready ]; do sleep 0.01; done\n"
    )
    assert "/usr/bin" in login_path(timeout=30)
    all_end(pids_in(home / "pids"))


def test_a_blocked_profile_ends_when_loom_is_killed(home):
    (home / ".profile").write_text("sleep 60 & echo $$ $! > ~/new; mv ~/new ~/pids; wait\n")
    script = "from loom.project.environment import login_path; login_path(60)"
    with subprocess.Popen([sys.executable, "-c", script]) as owner:
        until((home / "pids").exists)
        owner.kill()
    all_end(pids_in(home / "pids"))


@pytest.mark.parametrize("ending", ["timeout", "kill"])
def test_a_blocked_profile_may_remove_its_lock_before_it_is_killed(home, ending):
    locker = "trap 'echo > ~/released; exit' HUP; echo > ~/locked; sleep 60 & wait"
    (home / ".profile").write_text(f'sh -c "{locker}"\n')
    seconds = 2 if ending == "timeout" else 60
    script = f"from loom.project.environment import login_path; login_path({seconds})"
    with subprocess.Popen([sys.executable, "-c", script]) as owner:
        until((home / "locked").exists)
        if ending == "kill":
            owner.kill()
    until((home / "released").exists)


def test_a_missing_login_shell_gives_no_path(monkeypatch):
    monkeypatch.setenv("SHELL", "/no/such/shell")
    assert login_path() == ""


@pytest.mark.parametrize(
    ("inherited", "login", "merged"),
    [
        ("/usr/bin:/bin", "/brew:/usr/bin:/bin:/games", "/brew:/usr/bin:/bin:/games"),
        ("/active:/usr/bin", "/pyenv:/usr/bin", "/active:/pyenv:/usr/bin"),
        ("/b:/a", "/new:/a:/b", "/new:/b:/a"),
        ("/a::/a", "", "/a"),
        ("", "/a", "/a"),
    ],
)
def test_login_folders_join_the_inherited_ones_in_order(monkeypatch, inherited, login, merged):
    monkeypatch.setenv("PATH", inherited)
    assert command_environment(login, "/project", {})["PATH"] == merged


def test_looms_variables_are_dropped_and_settings_win(monkeypatch):
    monkeypatch.setenv("LOOM_MCP_AUTH_TOKEN", "secret")
    monkeypatch.setenv("COLOUR", "red")
    variables = command_environment("", "/project", {"COLOUR": "blue"})
    assert "LOOM_MCP_AUTH_TOKEN" not in variables
    assert (variables["COLOUR"], variables["HOME"]) == ("blue", os.environ["HOME"])


def test_looms_own_virtual_environment_is_dropped(own_venv, project):
    variables = command_environment(f"{own_venv}/bin", str(project), {})
    assert variables["PATH"] == "/usr/bin"
    assert "VIRTUAL_ENV" not in variables


def test_an_environment_inside_the_project_is_the_users_too(own_venv):
    variables = command_environment("", str(own_venv.parent), {})
    assert variables["PATH"] == os.environ["PATH"]
    assert variables["VIRTUAL_ENV"] == str(own_venv)


def test_another_virtual_environment_is_kept(own_venv, project, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", "/other")
    assert command_environment("", str(project), {})["VIRTUAL_ENV"] == "/other"
