"""The selector language: `a.b`, `a[0]`, `a[-1]`, `a[*]`, `a[name=api]` and `a["dotted.key"]`."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from loom_tools import ToolError
from loom_tools.documents.format import DEPTH_LIMIT, Path
from loom_tools.documents.values import spelling

LENGTH_LIMIT = 10_000


class Every(NamedTuple):
    """Each item of a list, or each value of a mapping."""


class Where(NamedTuple):
    """Those that are mappings in which `key` holds a scalar spelled `value`."""

    key: str
    value: str


Step = str | int | Every | Where

_QUOTED = r""""(?:[^"\\]|\\.)*+"|'[^']*+'"""
_STEP = re.compile(
    rf"""
      \.(?P<key>{_QUOTED}|[^.\[\]"'][^.\[\]]*+)
    | \.?\[\s*+(?:
          (?P<index>-?[0-9]{{1,18}})
        | (?P<every>\*)
        | (?P<quoted>{_QUOTED})
        | (?P<field>{_QUOTED}|[^=\[\]"'!<>]++) \s*+==?+\s*+ (?P<value>{_QUOTED}|[^\[\]"']*+)
      )\s*+\]
    """,
    re.VERBOSE,
)
_BARE = re.compile(r"""[^.\[\]"'\s]+""")


def parse(selector: str) -> tuple[Step, ...]:
    """The steps of a selector. An empty one, or `.`, has none: it is the whole document."""
    if len(selector) > LENGTH_LIMIT:
        raise _too_long()
    if selector in ("", "."):
        return ()
    text = selector if selector.startswith(".") else f".{selector}"
    steps: list[Step] = []
    position = 0
    with suppress(ValueError):  # a bad escape, or text that is not Unicode
        while position < len(text) and (match := _STEP.match(text, position)):
            steps.append(_step(match))
            position = match.end()
    if position < len(text):
        column = max(1, position + 1 - (len(text) - len(selector)))
        raise ToolError(
            f"The selector {selector[:200]!r} cannot be read from character {column}. "
            'Write a.b, a[0], a[-1], a[*], a[name=api] or a["dotted.key"].'
        )
    if len(steps) > DEPTH_LIMIT:
        raise _too_long()
    return tuple(steps)


def written(path: Path) -> str:
    """A selector for exactly this path."""
    return "".join(map(_written, path)).removeprefix(".")


def _written(key: object) -> str:
    if type(key) is int:
        return f"[{key}]"
    text = spelling(key)
    return f".{text}" if _BARE.fullmatch(text) else f"[{json.dumps(text, ensure_ascii=False)}]"


def _step(match: re.Match[str]) -> Step:
    if match["index"]:
        return int(match["index"])
    if match["every"]:
        return Every()
    if match["field"]:
        return Where(_unquoted(match["field"].rstrip()), _unquoted(match["value"].rstrip()))
    return _unquoted(match["key"] or match["quoted"])


def _unquoted(text: str) -> str:
    if text.startswith(('"', "'")):
        text = json.loads(text, strict=False) if text[0] == '"' else text[1:-1]
    return text.encode().decode()


def _too_long() -> ToolError:
    return ToolError(
        f"The selector is past the limit of {DEPTH_LIMIT} levels or {LENGTH_LIMIT:,} characters. "
        "Use a shorter one.",
        "too_large",
    )
