"""Other people's MCP servers, each installed once into an environment of its own."""

import os
import subprocess
import sys
import venv
from pathlib import Path

TIME = "mcp-server-time==2026.10.19"
CODECLONE = "codeclone[mcp]==2.0.2"
EVERYTHING = "@modelcontextprotocol/server-everything@2026.8.31"

CACHE = Path(
    os.environ.get("LOOM_UPSTREAMS_CACHE") or Path(__file__).parents[2] / ".pytest_cache/upstreams"
).absolute()


def from_pypi(requirement, program):
    """The path of a program that the package installs."""

    def install(folder):
        venv.create(folder, symlinks=True, clear=True)
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
        _run(*pip, "install", "--no-compile", requirement)

    return str(_once(requirement, install) / "bin" / program)


def from_npm(package, program):
    def install(folder):
        _run("npm", "install", "--prefix", folder, "--no-audit", "--ignore-scripts", package)

    return str(_once(package, install) / "node_modules/.bin" / program)


def _once(name, install):
    folder = CACHE / "".join(c if c.isalnum() else "-" for c in name).strip("-")
    mark, place = folder / "installed", f"{folder} {sys.version}"
    if not (mark.exists() and mark.read_text() == place):  # An environment cannot be moved.
        install(folder)
        mark.write_text(place)
    return folder


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
