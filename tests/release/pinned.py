"""The data that `scripts/pin-release` recorded, and a project's files in the form that it uses."""

import json
import stat
from pathlib import Path

DATA = Path(__file__).with_name("data")


def pinned(name):
    return json.loads((DATA / f"{name}.json").read_bytes())


def as_text(content):
    """Any bytes, as a string that JSON can hold."""
    return content.decode(errors="surrogateescape")


def as_bytes(text):
    return text.encode(errors="surrogateescape")


def read_tree(root):
    """Each file's mode and content, by name. An empty folder is None."""
    tree = {}
    for path in sorted(root.rglob("*")):
        name = str(path.relative_to(root))
        if path.is_file():
            tree[name] = [f"{stat.S_IMODE(path.stat().st_mode):o}", as_text(path.read_bytes())]
        elif not any(path.iterdir()):
            tree[name] = None
    return tree


def write_tree(root, tree, links=None):
    """Make what `read_tree` read. `links` maps each hard link to its file's other name."""
    for name, file in tree.items():
        path = root / name
        if file is None:
            path.mkdir(parents=True)
        elif name not in (links or {}):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(as_bytes(file[1]))
            path.chmod(int(file[0], 8))
    for name, other in (links or {}).items():
        (root / name).hardlink_to(root / other)
