"""Whether a write broke a document, as judged by the parsers that `doc_get` uses."""

import json
import re
import tomllib

from loom_tools.documents.loading import format_of, load
from loom_tools.errors import ToolError
from loom_tools.text import notebook
from loom_tools.text.encoding import decode_file

CHECKED = 256 << 10
"""The bytes in the largest file that is checked. JSON, which is read far faster, has no limit."""

_TAKES_COMMENTS = re.compile(
    r"(?:^|/)(?:[jt]sconfig[^/]*|\.vscode/[^/]*|\.?devcontainer|\.eslintrc)\.json$"
)


def new_error_note(
    name: str, before: bytes | None, after: bytes, encoding: str | None
) -> str | None:
    """A note for a broken document that is new, or parsed before the write. It raises nothing."""
    try:
        is_json = format_of(name) == "JSON"
        if not is_json and max(len(before or b""), len(after)) > CHECKED:
            return None
        old, new = (decode_file(data, name, encoding)[0] for data in (before or b"", after))
    except ToolError:
        return None
    strict = _strict_fault(new, name)
    if before is None:  # With no earlier text, comments in JSON and TOML 1.1 may well be meant.
        fault = _fault(new, name) if new.strip() else None
        return fault and f"{name} {fault}"
    if strict and not _strict_fault(old, name):
        return f"{name} parsed before this change, and now {_fault(new, name) or strict}"
    if not strict and name.endswith(".json") and not _TAKES_COMMENTS.search(name):
        return None
    if (fault := _fault(new, name)) and not _fault(old, name):
        return f"{name} parsed before this change, and now {fault}"
    return None


def _fault(text: str, name: str) -> str | None:
    try:
        if notebook.is_notebook(name):
            notebook.parse(text, name)
        else:
            load(text, name)
    except ToolError as error:
        if error.kind == "parse_error" and not error.facts.get("may_be_meant"):
            return f"has a syntax error: {error.problem}"
    return None


def _strict_fault(text: str, name: str) -> str | None:
    """Loom reads comments in JSON and all of TOML 1.1, which most other programs refuse."""
    try:
        if name.endswith(".json") and not _TAKES_COMMENTS.search(name):
            json.loads(text)
        elif name.endswith(".toml"):
            load(text, name)  # It refuses what would keep tomllib busy.
            tomllib.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        return f"has a syntax error at {place} (strict JSON: {error.msg.removesuffix(' at')})"
    except tomllib.TOMLDecodeError as error:
        return f"is not TOML 1.0: {error}"
    except (ToolError, RecursionError, ValueError):
        pass
    return None
