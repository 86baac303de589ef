"""Other systems' paths through the code. macOS's own calls are stood in for, except on macOS."""

import errno
import fcntl
import os
import socket
import subprocess
import sys

import psutil
import pytest

from loom import Server
from loom_tools.system import platform
from loom_tools.workspace.claims.scope import meet
from support.waiting import until


@pytest.mark.parametrize("sensitive", [0, 1])
def test_on_macos_claims_compare_as_the_volume_does(monkeypatch, tmp_path, sensitive):
    def pathconf(path, name):
        os.stat(path)
        return sensitive

    monkeypatch.setattr(platform, "MACOS", True)
    monkeypatch.setattr(os, "pathconf", pathconf)
    assert meet((f"{tmp_path}/caf\u00e9", ""), (f"{tmp_path}/cafe\u0301", ""))
    assert meet((str(tmp_path), "caf?"), (f"{tmp_path}/cafe\u0301", ""))
    assert meet((f"{tmp_path}/Src", "*.PY"), (f"{tmp_path}/src/a.py", "")) != sensitive
    assert not meet((f"{tmp_path}/cafe", ""), (f"{tmp_path}/caf\u00e9", ""))


def test_claims_meet_exactly_where_this_file_system_has_one_file(tmp_path):
    (tmp_path / "Caf\u00e9").touch()
    for other in tmp_path / "caf\u00e9", tmp_path / "Cafe\u0301":
        assert meet((f"{tmp_path}/Caf\u00e9", ""), (str(other), "")) == other.exists()


def test_on_macos_only_a_file_system_without_the_full_sync_gets_the_plain_one(monkeypatch):
    def refuse(descriptor, command):
        raise OSError(descriptor, "The descriptor stands for the error.")

    plain = []
    monkeypatch.setattr(platform, "MACOS", True)
    monkeypatch.setattr(fcntl, "fcntl", refuse)
    monkeypatch.setattr(os, "fsync", plain.append)
    platform.sync_to_disk(errno.ENOTSUP)
    with pytest.raises(OSError):
        platform.sync_to_disk(errno.EIO)
    assert plain == [errno.ENOTSUP]


@pytest.mark.skipif(sys.platform != "darwin", reason="needs macOS")
def test_on_macos_a_replaced_file_keeps_its_extended_attributes(loom, project):
    (project / "a").write_text("old")
    subprocess.run(["xattr", "-w", "colour", "red", project / "a"], check=True)
    loom.call("file_write", path="a", content="new")
    assert subprocess.check_output(["xattr", "-p", "colour", project / "a"]) == b"red\n"


def test_without_proc_a_socket_in_a_deep_folder_can_be_bound(monkeypatch, tmp_path):
    monkeypatch.setattr(platform, "PORTABLE", True)
    (folder := tmp_path / ("deep" * 30)).mkdir()
    with socket.socket(socket.AF_UNIX) as server, platform.socket_address(folder, "s") as address:
        server.bind(address)
    assert (folder / "s").is_socket() and not os.path.lexists(os.path.dirname(address))


def test_a_command_succeeds_and_its_group_ends_where_listing_processes_is_denied(
    project, tmp_path, monkeypatch
):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, psutil\n"
        "def pids(listed=psutil.pids):\n"
        "    if os.getsid(0) != os.getpid():  # A keeper is outside the sandbox.\n"
        "        raise PermissionError(1, 'Operation not permitted')\n"
        "    return listed()\n"
        "psutil.pids = pids\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("LOOM_PORTABLE", "1")
    with Server(project=project).start() as loom:
        said = loom.call("shell", command="sleep 60 >/dev/null 2>&1 & echo $!")
        assert ("list processes" in said) == loom.call("server_info")["sandbox"]["active"]
        until(lambda: not _runs(int(said.split()[0])))


def _runs(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(("arguments", "code"), [([], 1), (["mcp"], 1), (["hook", "codex"], 0)])
def test_on_windows_loom_says_in_one_line_to_use_wsl(arguments, code):
    as_on_windows = (
        "import os, sys; os.name = 'nt'\n"
        "sys.modules.update(dict.fromkeys(['fcntl', 'pwd', 'resource', 'termios', 'loom_tools']))\n"
        "from loom.cli import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", as_on_windows, *arguments]
    done = subprocess.run(command, input="", capture_output=True, text=True, timeout=30)
    [line] = done.stderr.splitlines()
    assert "WSL" in line and done.returncode == code
