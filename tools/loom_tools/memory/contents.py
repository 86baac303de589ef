"""A file's text and definitions, read once for as long as the file stays the same."""

from functools import cached_property, lru_cache
from importlib import import_module
from pathlib import Path

from loom_tools.errors import ToolError, os_errors
from loom_tools.memory.versions import Version, version
from loom_tools.syntax.languages import language_of
from loom_tools.syntax.source import LARGEST, Source, Symbol, split_name, symbols_named
from loom_tools.system.fork import call_in_child
from loom_tools.text.encoding import Encoding
from loom_tools.workspace.regular import open_regular
from loom_tools.workspace.workspace import Workspace

MOST_BYTES = 4 << 20
"""Past this many bytes only the size counts, so that a decision on a huge file slows no read."""
_SECONDS = 5.0


class Contents:
    def __init__(self, name: str, data: bytes, size: int) -> None:
        self.name, self.data, self.size = name, data, size
        self.is_parsed = size <= LARGEST and bool(language_of(name))

    @cached_property
    def text(self) -> str:
        encoding = Encoding.of(self.data)
        return encoding.decode(self.data[len(encoding.bom) :]).replace("\r\n", "\n")

    @property
    def symbols(self) -> list[Symbol]:
        symbols = _outline(self.text, self.name) if self.is_parsed else []
        if symbols is None:
            raise ToolError(
                f"{self.name} could not be parsed in time. Name the whole file.", "timeout"
            )
        return symbols

    def named(self, symbol: str) -> list[Symbol]:
        """The symbols with exactly that name, else with that ending."""
        wanted, arity, _ = split_name(symbol)
        return symbols_named(self.symbols, wanted, arity)

    def definition(self, symbol: str) -> str:
        """The text of a symbol's overloads together. It is empty if there is none."""
        return "\n".join(self.text[each.start : each.end] for each in self.named(symbol))

    def full_name(self, symbol: str) -> str:
        """A symbol's qualified name, so that a later namesake is not taken for it."""
        if self.size > LARGEST:
            raise ToolError(
                f"{self.name} is over {LARGEST >> 20} MiB, the limit for parsing. "
                "Name the whole file.",
                "too_large",
            )
        found = self.named(symbol)
        if len(names := dict.fromkeys(each.name for each in found)) > 1:
            raise ToolError(
                f"{self.name} has several definitions of {symbol[:200]}. "
                f"Name one of these: {', '.join(names)[:1000]}.",
                "ambiguous",
            )
        wanted, arity, _ = split_name(symbol)
        return (found[0].name if found else wanted) + (f"/{arity}" if arity is not None else "")


def contents(workspace: Workspace, name: str) -> Contents | None:
    """None if there is no such file."""
    real = workspace.resolve(name)
    settled = version(real)
    return _kept(real, name, settled) if settled else _read(real, name)


@lru_cache(maxsize=2)
def _kept(real: Path, name: str, settled: Version) -> Contents | None:
    return _read(real, name)


def _read(real: Path, name: str) -> Contents | None:
    with os_errors(name):
        try:
            file, status = open_regular(real, name)
        except (FileNotFoundError, NotADirectoryError):
            return None
        with file:
            return Contents(name, file.read(min(status.st_size, MOST_BYTES)), status.st_size)


@lru_cache(maxsize=2)  # The symbols of one file, or of the two ends of a move, are asked together.
def _outline(text: str, name: str) -> list[Symbol] | None:
    import_module("ast_grep_py")  # or else each child would load it
    language = language_of(name)
    assert language
    return call_in_child(lambda: Source(text, language).symbols, _SECONDS)
