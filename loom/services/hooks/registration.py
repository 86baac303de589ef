"""What each client must register so that its events reach `loom hook CLIENT`."""

import json
from collections.abc import Sequence
from importlib.resources import files

TIMEOUT_SECONDS = 30
"""The time-out to register. A hook gives up sooner. Gemini CLI counts in milliseconds."""

_CLAUDE_CODE = "Bash|Read|Grep|Write|Edit|MultiEdit|NotebookEdit"
_CODEX = "^(Bash|apply_patch)$"
_GEMINI = "^(run_shell_command|read_file|read_many_files|grep_search|write_file|replace)$"
_CURSOR = "^(Shell|Read|Grep|Write|Delete)$"

EVENTS: dict[str, dict[str, str | None]] = {
    "claude-code": {
        "SessionStart": None,
        "UserPromptSubmit": None,
        "PreToolUse": _CLAUDE_CODE,
        "PostToolUse": _CLAUDE_CODE,
        "PostToolUseFailure": _CLAUDE_CODE,
        "Stop": None,
    },
    "codex": {
        "SessionStart": None,
        "UserPromptSubmit": None,
        "PreToolUse": _CODEX,
        "PostToolUse": _CODEX,
        "Stop": None,
    },
    "gemini": {
        "SessionStart": None,
        "PreCompress": "manual",
        "BeforeAgent": None,
        "BeforeTool": _GEMINI,
        "AfterTool": _GEMINI,
        "AfterAgent": None,
    },
    "cursor": {
        "sessionStart": None,
        "preCompact": None,
        "beforeSubmitPrompt": None,
        "preToolUse": _CURSOR,
        "postToolUse": _CURSOR,
        "postToolUseFailure": _CURSOR,
        "stop": None,
    },
}
"""Each client's events, with the matcher of each, or None if it takes none.

opencode has a plugin instead: see `opencode_plugin`.
"""


def opencode_plugin(launcher: Sequence[str]) -> str:
    """The text of opencode's plugin. `launcher` starts Loom, and `hook opencode` is added to it."""
    text = files("loom.services.hooks").joinpath("opencode.js").read_text(encoding="utf-8")
    return text.replace('["loom"]', json.dumps(list(launcher)), 1)
