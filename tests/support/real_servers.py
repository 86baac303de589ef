"""Other people's MCP servers, each installed once into an environment of its own."""

import base64
import io
import json
import os
import re
import subprocess
import sys
import venv
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import psutil
from PIL import Image, ImageFile

from support.waiting import until

TIME = "mcp-server-time==2026.10.19"
CODECLONE = "codeclone[mcp]==2.0.2"
EVERYTHING = "@modelcontextprotocol/server-everything@2026.8.31"

_LOOPBACK = Path(__file__).parents[1] / "real_upstreams/loopback.cjs"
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


@contextmanager
def listening(program, kind, port):
    """server-everything on a port. One of its tools shows its environment, so that is bare."""
    command = ["node", "--require", _LOOPBACK, program, kind]
    env = {"PATH": os.environ["PATH"], "PORT": str(port)}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        try:
            [first, *_] = until(psutil.Process(process.pid).net_connections, 60)
            assert first.laddr == ("127.0.0.1", port)
            yield process
        finally:
            process.kill()


def install_all():
    from_pypi(TIME, "")
    from_pypi(CODECLONE, "")
    from_npm(EVERYTHING, "")


def substance(result):
    """What a tool's result on the wire has in common with its relayed form.

    Loom joins texts and prefixes URIs. It also mends server-everything's picture, whose colour
    profile has a wrong checksum, so images are compared by their pixels.
    """
    blocks = json.loads(json.dumps(result["content"]).replace("loom://all/", ""))
    text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
    for block in blocks:
        if block["type"] == "image":
            with mock.patch.object(ImageFile, "LOAD_TRUNCATED_IMAGES", True):
                picture = Image.open(io.BytesIO(base64.b64decode(block["data"])))
                block["data"] = picture.convert("RGBA").tobytes()
    text = re.sub(r"\n\[loom\] image 1 is without its damaged metadata.*", "", text)
    return text, [b for b in blocks if b["type"] != "text"], result.get("structuredContent")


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
