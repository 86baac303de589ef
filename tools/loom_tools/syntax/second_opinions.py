"""Checks that confirm a syntax error, for grammars that also stumble on valid code."""

import re
import shutil
import subprocess

from loom_tools.syntax.tree import encodable

_SECONDS = 0.8
_TOKEN = re.compile(
    r'''//[^\n]*|/\*|(#+)(?:".*?"|/.*?/)\1|""".*?"{3,}|'(?:\\.|[^'\\])'|`[^`\n]*`|["()[\]{}]''',
    re.DOTALL,
)
_IN_A_STRING = re.compile(r'\\\(|\$\{|\\.|["\n]')
_IN_A_COMMENT = re.compile(r"/\*|\*/")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "\\(": ")", "${": "}", "/*": "*/", '"': '"'}


def is_balanced(text: str, interpolation: str) -> bool:
    """Whether each bracket, string and comment is closed, in Kotlin, Swift or Scala.

    `interpolation` is what starts code inside a string.
    """
    awaited, at = [""], 0
    while (
        found := {'"': _IN_A_STRING, "*/": _IN_A_COMMENT}.get(awaited[-1], _TOKEN).search(text, at)
    ):
        token, at = found[0], found.end()
        if token == awaited[-1]:
            awaited.pop()
        elif token in (")", "]", "}", "\n"):
            return False
        elif token in _CLOSERS and (awaited[-1] != '"' or token == interpolation):
            awaited.append(_CLOSERS[token])
    return awaited == [""]


def bash_error(text: str) -> tuple[int, int, str] | None:
    """The first error that `bash -n` finds, which runs nothing. Without bash, there is none."""
    if not (bash := shutil.which("bash", path="/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin")):
        return None
    script = encodable(text.replace("\r\n", "\n")).encode()
    command = [bash, "--norc", "-n", "-O", "extglob"]
    try:
        done = subprocess.run(command, input=script, capture_output=True, env={}, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(r"line (\d+): (?!warning)(.*)", done.stderr.decode(errors="replace"))
    return (int(found[1]), 1, found[2][:120]) if found else None
