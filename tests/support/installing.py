"""Building Loom, and installing it in a new environment, with no network."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def wheel(scratch):
    build = (
        "import os, sys, hatchling.build as b; os.chdir(sys.argv[1]); b.build_wheel(sys.argv[2])"
    )
    run(sys.executable, "-c", build, CHECKOUT, scratch)
    [built] = scratch.glob("*.whl")
    return built


def install(requirement, folder):
    """Install in a new environment that borrows this one's libraries, and return its `bin`."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    # A folder named in a .pth file has its own .pth files unread, so the editable Loom is unseen.
    borrowed = {sysconfig.get_path("purelib"), sysconfig.get_path("platlib")}
    (packages / "borrowed.pth").write_text("\n".join(borrowed))
    quick = ["--no-deps", "--no-build-isolation", "--no-index", "--no-compile", "--no-cache-dir"]
    run(folder / "bin/python", "-m", "pip", "install", "--ignore-installed", *quick, requirement)
    return folder / "bin"
