"""Build the big tree: a git repository of the text files that come with this Python.

python tests/benchmarks/big_tree.py FOLDER [--fraction 0.1]
"""

import argparse
import os
import subprocess
import sysconfig
import zlib
from pathlib import Path

_BUILT = ".git/big-tree"
"""Written last. It holds the fraction."""


def build(folder, fraction=1.0):
    """Fill an empty or absent `folder`, or reuse the tree in it. Returns its real path.

    The files come from the standard library and the site-packages of the base installation, not
    those of a virtual environment. A `fraction` takes an even sample, the same each time.
    """
    folder = Path(folder).resolve()
    marker = folder / _BUILT
    if marker.exists() and float(marker.read_text()) == fraction:
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise FileExistsError(f"{folder} holds something else. Remove it or name another folder.")
    source = Path(sysconfig.get_path("stdlib"))
    for name in _names(source):
        if zlib.crc32(os.fsencode(name)) < fraction * 2**32 and _is_text(source / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes((source / name).read_bytes())
    _git(folder, "init", "--quiet")
    _git(folder, "add", "--force", ".")
    _git(folder, "commit", "--quiet", "--message", "Add the big tree")
    marker.write_text(str(fraction))
    return folder


def split(tree, pieces=10):
    """A tree beside `tree`, with the same text in so many times the files. It is kept too."""
    folder = tree.with_name(f"{tree.name}-in-{pieces}")
    if not (marker := folder / _BUILT).exists():
        for name in _names(tree):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            lines = (tree / name).read_bytes().splitlines(keepends=True)
            for piece in range(pieces):
                start, stop = (len(lines) * edge // pieces for edge in (piece, piece + 1))
                path = folder / name.with_name(f"{piece}-{name.name}")
                path.write_bytes(b"".join(lines[start:stop]))
        _git(folder, "init", "--quiet")
        marker.write_text("split")
    return folder


def _names(source):
    for parent, folders, files in os.walk(source):
        folders[:] = [name for name in folders if name not in ("__pycache__", ".git")]
        yield from (Path(parent, name).relative_to(source) for name in files)


def _is_text(path):
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return b"\0" not in file.read(8000)


def _git(folder, *arguments):
    settings = {
        "user.name": "Benchmark",
        "user.email": "benchmark@example.com",
        "core.compression": "1",
        "core.bigFileThreshold": "1",  # One pack instead of a loose object for each file.
        "gc.auto": "0",
    }
    options = [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(["git", *options, *arguments], cwd=folder, env=environment, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--fraction", type=float, default=1.0)
    print(build(**vars(parser.parse_args())))
