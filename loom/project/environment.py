"""The environment that a user's commands get: their own terminal's, with nothing of Loom's.

The login shell is run once, and whatever its profile started is ended. Upstream servers get only
its PATH.
"""

import os
import pwd
import re
import select
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from loom.project.secret_names import SECRET_NAME
from loom_supervisors import shortage
from loom_tools.system.platform import kill_all_with

_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_OUTPUT_KEPT = 1024 * 1024
_GRACE = 0.3
"""Seconds between the hang-up of an unfinished profile and its kill, in which it can tidy up.

A killed `pyenv rehash` leaves a lock, for which each of the user's later terminals waits a minute.
"""

# Loom's own, those that describe the login shell or its terminal, and those that would have each
# command's shell run more code. The sandbox grants the temp folder that Loom itself was given.
_NOT_FROM_PROFILE = re.compile(
    r"LOOM_.*|PATH|_|OLDPWD|PWD|SHLVL|PS\d|PROMPT.*|TERM|COLUMNS|LINES|GPG_TTY|SSH_AGENT_PID"
    r"|BASH_.*|BASHOPTS|SHELLOPTS|ENV|CDPATH|TMPDIR|TMP|TEMP"
)
_SECRET_VALUE = re.compile(
    r"://[^/\s]+@|PRIVATE KEY|\A(?:(?:sk|gh[pousr]|github_pat|glpat|xox[a-z]|hf)[-_]|AKIA|eyJ)"
)

# Runs the login shell, "$0", beside a guard that kills the whole group when standard input
# closes. Only Loom holds the other end, so a stuck profile ends even if Loom is killed.
# The shell is interactive as well, because version managers install themselves in rc files.
_GUARDED_LOGIN = f"""
exec 3<&0 </dev/null
(trap '' HUP; read -r _ <&3; kill -s HUP 0; sleep {_GRACE}; kill -s KILL 0) >/dev/null &
exec "$0" -l -i -c "$1" 3<&-
"""


def login_path(timeout: float = 3) -> str:
    """The PATH that the user's profile builds, or "" if it gives none within `timeout` seconds."""
    return login_variables(timeout).get("PATH", "")


def login_variables(timeout: float = 3) -> dict[str, str]:
    """What the user's login shell exports, or nothing if it takes more than `timeout` seconds.

    A shortage of processes or descriptors is raised, since nothing would be kept as the answer.
    """
    mark = os.urandom(8).hex()
    # A child prints them, because shells differ in syntax: in fish, PATH is a list.
    report = f"echo {mark}; /usr/bin/env -0; echo {mark}"
    try:
        shell = subprocess.Popen(
            ["/bin/sh", "-c", _GUARDED_LOGIN, _login_shell(), report],
            env={**_inherited(), "PATH": _SYSTEM_PATH, "LOOM_LOGIN_PROBE": mark},
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        if shortage(error):
            raise
        return {}
    with shell:
        assert shell.stdout
        try:
            listed = _read_marked(shell.stdout.fileno(), mark, time.monotonic() + timeout)
            if not listed and shell.poll() is None:
                os.killpg(shell.pid, signal.SIGHUP)
                time.sleep(_GRACE)
        finally:
            with suppress(OSError):
                os.killpg(shell.pid, signal.SIGKILL)
            kill_all_with(f"LOOM_LOGIN_PROBE={mark}")  # what left the shell's group
    return dict(entry.split("=", 1) for entry in listed.split("\0") if "=" in entry)


def from_profile(login: Mapping[str, str]) -> dict[str, str]:
    """The login shell's variables that a command may have.

    An editor may keep secrets from the servers that it starts, and this must not bring them back.
    """
    secret = secret_names(login)
    return {
        name: value
        for name, value in login.items()
        if not (name in secret or _NOT_FROM_PROFILE.fullmatch(name))
    }


def secret_names(login: Mapping[str, str]) -> set[str]:
    """The variables that are left out only because their name or value looks like a secret."""
    return {
        name
        for name, value in login.items()
        if (SECRET_NAME.search(name) or _SECRET_VALUE.search(value))
        and not _NOT_FROM_PROFILE.fullmatch(name)
    }


def command_environment(
    login_path: str, root: str, extra: Mapping[str, str], profile: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The variables for a command in the project at `root`. `extra` has the last word.

    `profile` only fills gaps, so that what Loom was started with, such as an active environment,
    stays in force.
    """
    variables = {**(profile or {}), **_inherited()}
    folders = _merge(variables.get("PATH", ""), login_path)
    own = Path(sys.prefix).resolve()
    if sys.prefix != sys.base_prefix and not own.is_relative_to(os.path.realpath(root)):
        folders = [folder for folder in folders if os.path.realpath(folder) != str(own / "bin")]
        if "VIRTUAL_ENV" in variables and os.path.realpath(variables["VIRTUAL_ENV"]) == str(own):
            del variables["VIRTUAL_ENV"]
            variables.pop("VIRTUAL_ENV_PROMPT", None)
    return {**variables, "PATH": os.pathsep.join(folders) or _SYSTEM_PATH, **extra}


def _inherited() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("LOOM_")}


def _login_shell() -> str:
    with suppress(KeyError):
        return os.environ.get("SHELL") or pwd.getpwuid(os.getuid()).pw_shell
    return "/bin/sh"


def _merge(inherited: str, login: str) -> list[str]:
    """The inherited folders in their order, with each login folder before those it precedes.

    So an activated environment still comes first, and the user's own Python still comes before
    the system's when Loom was started on a bare PATH.
    """
    folders = list(dict.fromkeys(filter(None, inherited.split(os.pathsep))))
    position = len(folders)
    for folder in reversed(dict.fromkeys(filter(None, login.split(os.pathsep)))):
        if folder in folders:
            position = min(position, folders.index(folder))
        else:
            folders.insert(position, folder)
    return folders


def _read_marked(pipe: int, mark: str, deadline: float) -> str:
    """The text between two marks. It does not wait for the pipe to close: a daemon may hold it."""
    marked = re.compile(f"(?s){mark}\n(.*\0){mark}\n".encode())
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    output = b""
    while (left := deadline - time.monotonic()) > 0 and poller.poll(left * 1000):
        if not (chunk := os.read(pipe, 65536)):
            break
        output = output[-_OUTPUT_KEPT:] + chunk
        if found := marked.search(output):
            return os.fsdecode(found[1])
    return ""


def own_variables() -> dict[str, str]:
    """The variables for Loom's own processes. Commands can read those, so the token is left out."""
    return {name: value for name, value in os.environ.items() if name != "LOOM_MCP_AUTH_TOKEN"}
