"""What each client must register so that its events reach `loom hook CLIENT`."""

import json
from collections.abc import Mapping, Sequence
from importlib.resources import files

from loom.services.hooks.clients import claude_code, cursor, gemini

TIMEOUT_SECONDS = 30
"""The time-out to register. A hook gives up sooner. Gemini CLI counts in milliseconds."""

_CLAUDE_CODE = "Bash|Read|Grep|Write|Edit|MultiEdit|NotebookEdit"
_CODEX = "^(Bash|apply_patch)$"
_GEMINI = "^(run_shell_command|read_file|read_many_files|grep_search|write_file|replace)$"
_CURSOR = "^(Shell|Read|Grep|Write|Delete)$"


def _events(moments: Mapping[str, str], tools: str, lacks: str = "") -> dict[str, str | None]:
    """The events that an adapter reads, but for one that its client `lacks`."""
    matchers = {"before": tools, "after": tools}
    return {event: matchers.get(moment) for event, moment in moments.items() if event != lacks}


EVENTS = {
    "claude-code": _events(claude_code.MOMENTS, _CLAUDE_CODE),
    "codex": _events(claude_code.MOMENTS, _CODEX, lacks="PostToolUseFailure"),
    "gemini": _events(gemini.MOMENTS, _GEMINI) | {"PreCompress": "manual"},
    "cursor": _events(cursor.MOMENTS, _CURSOR),
}
"""Each client's events, with the matcher of each, or None if it takes none.

opencode has a plugin instead: see `opencode_plugin`.
"""


def opencode_plugin(launcher: Sequence[str]) -> str:
    """The text of opencode's plugin. `launcher` starts Loom, and `hook opencode` is added to it."""
    text = files("loom.services.hooks").joinpath("opencode.js").read_text(encoding="utf-8")
    return text.replace('["loom"]', json.dumps(list(launcher)), 1)
