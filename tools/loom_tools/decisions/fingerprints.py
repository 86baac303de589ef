"""What a file holds now, in a form that can be compared with what it held."""

import codecs
import hashlib
from functools import lru_cache
from pathlib import Path

from loom_tools.decisions.node import Node
from loom_tools.decisions.place import Place
from loom_tools.decisions.versions import Version, version
from loom_tools.errors import ToolError, os_errors
from loom_tools.regular import open_regular
from loom_tools.workspace import Workspace

ABSENT = "absent"
HASHED = 4 << 20
"""Past this many bytes only the size counts, so that a decision on a huge file slows no read."""


def fingerprint(workspace: Workspace, name: str) -> str:
    """The same for CRLF and LF, with a BOM or without: teammates' checkouts differ in those."""
    real = workspace.resolve(name)
    settled = version(real)
    return _kept(real, name, settled) if settled else _hash(real, name)


@lru_cache(maxsize=4096)
def _kept(real: Path, name: str, settled: Version) -> str:
    return _hash(real, name)


def _hash(real: Path, name: str) -> str:
    with os_errors(name):
        try:
            file, status = open_regular(real, name)
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        with file:
            data = file.read(min(status.st_size, HASHED))
    digest = hashlib.sha256(data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n"))
    if status.st_size > HASHED:
        digest.update(b"%d" % status.st_size)
    return digest.hexdigest()[:16]


class Fingerprints:
    """Those of the work tree, by stored path. Each file is read once, so keep it for one call."""

    def __init__(self, workspace: Workspace, place: Place) -> None:
        self._workspace = workspace
        self._place = place
        self._known: dict[str, str | None] = {}

    def of(self, stored: str) -> str | None:
        """None for a file that this project may not read. It is not held against a node."""
        if stored not in self._known:
            try:
                self._known[stored] = fingerprint(self._workspace, self._place.shown(stored))
            except ToolError as error:
                is_no_file = error.kind == "invalid_input"
                self._known[stored] = ABSENT if is_no_file else None
        return self._known[stored]

    def changed(self, node: Node) -> list[str]:
        """The node's files that differ from what it recorded, by project-relative path."""
        return [
            self._place.shown(path)
            for path, was in node.files.items()
            if self.of(path) not in (was, None)
        ]
