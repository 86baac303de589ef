"""A command's input and output. Text from a repository or a server must not drive the terminal."""

import sys
from pathlib import Path

from loom.errors import SettingsError


def read_input(name: str) -> bytes:
    """The file that the user named, where `-` is standard input."""
    try:
        return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise SettingsError(f"{name} cannot be read: {error.strerror}. Check the path.") from error


def say(*lines: str) -> None:
    for line in lines:
        print(_escaped(line))


def warn(line: str) -> None:
    print(f"loom: {_escaped(line)}", file=sys.stderr)


def _escaped(line: str) -> str:
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in text)
