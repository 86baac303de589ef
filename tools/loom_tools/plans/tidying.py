"""`tidy.fix`, and the `write_policy` that does the same to every file that a plan writes."""

import re

from loom_tools import ToolError
from loom_tools.plans.fields import Fields, Policy
from loom_tools.plans.stage import Stage
from loom_tools.text.encoding import Encoding
from loom_tools.text.line_ends import end_near
from loom_tools.workspace.changeset.record import is_file

_ENDS = {"lf": "\n", "crlf": "\r\n", "true": "\n", "false": None, "keep": None, "": None}
_USUAL = Policy(ensure_final_newline=True, trim_trailing_whitespace=True)
# Starting only where a run of blanks does keeps a long run from taking quadratic time.
_TRAILING = re.compile(r"(?<![ \t])[ \t]++(?=\r?\n|\Z)")


def fix(stage: Stage, op: Fields) -> None:
    policy: Policy = op if op.keys() & Policy.__optional_keys__ else _USUAL
    for path, text in stage.texts(op):
        stage.write_text(path, _tidied(text, policy))


def enforce(stage: Stage, policy: Policy) -> None:
    for path, step in list(stage.writers.items()) if policy else ():
        stage.step = step
        if is_file(stage.change.version(path)) and path not in stage.carried:
            data = stage.change.read(path)
            if not Encoding.of(data, stage.encoding_of(path)).is_binary(data):
                stage.write_text(path, _tidied(stage.text(path), policy))


def line_end(policy: Policy) -> str | None:
    """The line end that `normalize_eol` asks for, if any."""
    asked = str(policy.get("normalize_eol", "")).lower()
    if asked not in _ENDS:
        raise ToolError(f'normalize_eol must be "lf" or "crlf", not {asked[:40]!r}.')
    return _ENDS[asked]


def _tidied(text: str, policy: Policy) -> str:
    if policy.get("trim_trailing_whitespace"):
        text = _TRAILING.sub("", text)
    if policy.get("ensure_final_newline") and text and not text.endswith("\n"):
        text += end_near(text, len(text)) or "\n"
    if end := line_end(policy):
        text = text.replace("\r\n", "\n").replace("\n", end)
    return text
