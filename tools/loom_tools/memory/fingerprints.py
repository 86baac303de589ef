"""What a file or a definition holds now, in a form that can be compared with what it held."""

import codecs
import hashlib
from functools import lru_cache
from importlib import import_module
from pathlib import Path

from loom_tools.errors import ToolError, os_errors
from loom_tools.memory.node import Node
from loom_tools.memory.place import Place
from loom_tools.memory.targets import split
from loom_tools.memory.versions import Version, version
from loom_tools.syntax.languages import language_of
from loom_tools.syntax.source import LARGEST, Source, Symbol, split_name, symbols_named
from loom_tools.system.fork import call_in_child
from loom_tools.text.encoding import Encoding
from loom_tools.workspace.regular import open_regular
from loom_tools.workspace.workspace import Workspace

ABSENT = "absent"
HASHED = 4 << 20
"""Past this many bytes only the size counts, so that a decision on a huge file slows no read."""
_SECONDS = 5.0


def fingerprint(workspace: Workspace, target: str) -> str:
    """The same for CRLF and LF, with a BOM or without: teammates' checkouts differ in those."""
    name, symbol = split(target)
    real = workspace.resolve(name)
    settled = version(real)
    return _kept(real, name, symbol, settled) if settled else _hash(real, name, symbol)


def full_name(workspace: Workspace, name: str, symbol: str) -> str:
    """The qualified name of a symbol as typed, so that a later namesake is not taken for it."""
    data, size = _read(workspace.resolve(name), name) or (b"", 0)
    if size > LARGEST:
        raise ToolError(
            f"{name} is over {LARGEST >> 20} MiB, the limit for parsing. Name the whole file.",
            "too_large",
        )
    found = _definitions(data, name, symbol)[1]
    if len(names := dict.fromkeys(each.name for each in found)) > 1:
        raise ToolError(
            f"{name} has several definitions of {symbol[:200]}. "
            f"Name one of these: {', '.join(names)[:1000]}.",
            "ambiguous",
        )
    wanted, arity, _ = split_name(symbol)
    return (found[0].name if found else wanted) + (f"/{arity}" if arity is not None else "")


@lru_cache(maxsize=4096)
def _kept(real: Path, name: str, symbol: str, settled: Version) -> str:
    return _hash(real, name, symbol)


def _hash(real: Path, name: str, symbol: str) -> str:
    """Of a symbol's overloads together, or of its whole file once that is too large to parse."""
    if (found := _read(real, name)) is None:
        return ABSENT
    data, size = found
    if symbol and size <= LARGEST:
        text, symbols = _definitions(data, name, symbol)
        definitions = [text[each.start : each.end] for each in symbols]
        if not definitions:
            return ABSENT
        data = "\n".join(definitions).encode(errors="surrogatepass")
    digest = hashlib.sha256(data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n"))
    if size > HASHED:
        digest.update(b"%d" % size)
    return digest.hexdigest()[:16]


def _definitions(data: bytes, name: str, symbol: str) -> tuple[str, list[Symbol]]:
    """The file's text, and the symbols with exactly that name, else with that ending."""
    text, symbols = _outline(data, name)
    if symbols is None:
        raise ToolError(f"{name} could not be parsed in time. Name the whole file.", "timeout")
    wanted, arity, _ = split_name(symbol)
    return text, symbols_named(symbols, wanted, arity)


@lru_cache(maxsize=1)  # The symbols of one file are asked for together.
def _outline(data: bytes, name: str) -> tuple[str, list[Symbol] | None]:
    import_module("ast_grep_py")  # or else each child would load it
    language, encoding = language_of(name), Encoding.of(data)
    assert language
    text = encoding.decode(data[len(encoding.bom) :]).replace("\r\n", "\n")
    return text, call_in_child(lambda: Source(text, language).symbols, _SECONDS)


def _read(real: Path, name: str) -> tuple[bytes, int] | None:
    """The bytes that count, and the size."""
    with os_errors(name):
        try:
            file, status = open_regular(real, name)
        except (FileNotFoundError, NotADirectoryError):
            return None
        with file:
            return file.read(min(status.st_size, HASHED)), status.st_size


class Fingerprints:
    """The work tree's fingerprints for one call, by stored path. Each file is read once."""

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
