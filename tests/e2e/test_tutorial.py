"""The tutorial and the README's rescue, run as they are printed, from a wheel on a clean home.

The new environment borrows its dependencies. With `TUTORIAL_FULL_INSTALL=1`, the page's own
`pip install` makes it instead, which needs a package index.
"""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from support.installing import CHECKOUT, install, wheel

TUTORIAL, README = (CHECKOUT / "docs/tutorial.md").read_text(), (CHECKOUT / "README.md").read_text()
IS_FULL = bool(os.environ.get("TUTORIAL_FULL_INSTALL"))
END = "-- the command has ended --\n"
ORIGIN = (
    "python3 -c 'import loom; print(loom.__file__)' | sed 's|/lib/python.*||'",
    "/home/you/loom-env\n",
)
"""A last step, which shows that Loom came from the new environment."""
VARYING = {
    r"\b[0-9a-f]{17}\b": "CHANGE",
    r"(?:(?<=^id: )|(?<=\] decision ))\w{10}\b": "DECISION",
    r"^\w+day \d{4}-\d\d-\d\d\n": "",  # At midnight there are two.
    r"\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d": "TIME",
    r"^ +ok after .*\n": "",
}


def steps(page):
    """Each command in the page's console blocks, with the output that is shown for it."""
    blocks = "".join(re.findall(r"(?ms)^```console\n(.*?)^```", page))
    return re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", blocks)


def steady(text):
    for pattern, name in VARYING.items():
        text = re.sub(pattern, name, text, flags=re.MULTILINE)
    return text


def is_as_shown(output, shown):
    pattern = "(?:.*\n)*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", steady(shown))))
    return re.fullmatch(pattern, steady(output))


@pytest.mark.timeout(900)
def test_each_command_prints_what_the_page_shows(tmp_path):
    home = tmp_path.resolve() / "home"
    home.mkdir()
    folders = [Path(shutil.which("git")).parent, "/usr/bin", "/bin"]
    env = {"HOME": str(home), "SHELL": "/bin/sh", "PATH": ":".join(map(str, folders))}
    env |= {name: os.environ[name] for name in os.environ if name.startswith(("PIP_", "LOOM_PORT"))}
    setup = re.search(r"(?ms)^```sh\n(.*?)^```", TUTORIAL)[1].splitlines()
    if IS_FULL:
        env["PATH"] = f"{sysconfig.get_config_var('BINDIR')}:{env['PATH']}"
    else:
        programs = install(wheel(tmp_path), home / "loom-env")
        (programs / "ty").symlink_to(Path(sysconfig.get_path("scripts"), "ty"))
        setup = setup[-1:]  # It only sets PATH.
    assert len(steps(TUTORIAL)) == TUTORIAL.count("\n$ ") and steps(README)
    session = [*steps(TUTORIAL), *steps(README), ORIGIN]

    script = ["set -e", *setup, *(f"{command}\nprintf -- '{END}'" for command, _ in session)]
    done = subprocess.run(
        ["sh", "-c", "\n".join(script)],
        cwd=CHECKOUT,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    outputs = done.stdout.replace(str(home), "/home/you").split(END)[:-1]
    for (command, shown), output in zip(session, outputs, strict=True):
        assert is_as_shown(output, shown), f"$ {command}\n{output}"
