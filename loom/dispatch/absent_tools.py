"""Advice that names a built-in tool which the client was not offered, reworded to name its own.

The `companion` surface has every built-in tool's pool, but only other tools can call those that it
does not list.
"""

import re
from collections.abc import Collection

from loom_tools import Result

_OWN = {
    "file_read": "your own read tool",
    "file_write": "your own write tool",
    "file_edit": "your own edit tool",
    "file_search": "your own file search",
    "content_search": "your own text search",
    "directory_list": "your own file listing",
    "shell": "your own shell",
    "the git tool": "git in your own shell",
}
_ADVICE = re.compile(
    r"""(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]*`)"""  # Quoted text is the user's, and is passed over.
    rf"|(?P<lead>(?:\b(?:[Uu]se|with|or|and)|,) )(?P<tool>{'|'.join(_OWN)})(?![\w/-]|\.\w)"
)
_REMINDER = re.compile(r"\b(?:goal|decision|option|action|outcome|observation|revisit) \w{10}\b")


def reworded(result: Result, absent: Collection[str]) -> Result:
    """Only a failure's first line and the notes change: the rest may be a file's text."""

    def own(match: re.Match[str]) -> str:
        name = "git" if match["tool"] == "the git tool" else match["tool"]
        return match["lead"] + _OWN[match["tool"]] if name in absent else match[0]

    notes = [note if _REMINDER.search(note) else _ADVICE.sub(own, note) for note in result.notes]
    if not result.error:
        return result._replace(notes=notes)
    first, newline, rest = result.text.partition("\n")
    return result._replace(text=_ADVICE.sub(own, first) + newline + rest, notes=notes)
