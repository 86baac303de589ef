"""The operations that a plan may hold, and the check of an operation's fields against its row.

To add an operation, write a function of `(stage, op)` that reads with `stage.text` or `stage.texts`
and writes with `stage.write_text`, and give it a row in `OPERATIONS`. Name it in the tool's
docstring, and any new field in `fields`. Then generate the tool reference again.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, cast

from loom_tools import ToolError
from loom_tools.plans import (
    code_operations,
    moving,
    notebook_operations,
    patching,
    renaming,
    replacing,
    structured,
    tidying,
    whole_files,
)
from loom_tools.plans.fields import Fields
from loom_tools.plans.stage import Stage
from loom_tools.text.encoding import Encoding

_MAY_BE_EMPTY = ("content", "new", "value", "selector")
_ALIASES = {"old_string": "old", "new_string": "new"}
"""The names that `file_edit` has for the same fields."""


def _path(op: Fields) -> Iterable[str]:
    return [op["path"]] if "path" in op else []


class Row(NamedTuple):
    run: Callable[[Stage, Fields], None]
    fields: str
    """`a*` is required, and `a|b` is at most one of the two."""
    example: Mapping[str, Any]
    paths: Callable[[Fields], Iterable[str]] = _path
    """The files to lock, besides those of its `glob`."""


def _doc(fields: str, **example: str) -> Row:
    return Row(structured.document, f"path* {fields} encoding", {"path": "app.yaml", **example})


def _md(fields: str, **example: str) -> Row:
    where = {"path": "README.md", "heading": "## Usage"}
    return Row(structured.markdown, f"path* heading* {fields} encoding", where | example)


_TEXT = {"path": "notes.txt", "content": "text\n"}
_CELL = {"path": "study.ipynb", "cell": 0}
_SOURCE = {"content": "x = 1"}
_MOVE = {"from": "a.py", "to": "pkg/a.py"}

OPERATIONS = {
    "file.create": Row(whole_files.create, "path* content force encoding", _TEXT),
    "file.append": Row(whole_files.extend, "path* content* force encoding", _TEXT),
    "file.prepend": Row(whole_files.extend, "path* content* force encoding", _TEXT),
    "file.delete": Row(whole_files.delete, "path* force", {"path": "notes.txt"}),
    "file.rename": Row(
        moving.rename, "from|path* to* force update_imports", _MOVE, whole_files.ends
    ),
    "file.copy": Row(whole_files.transfer, "from|path* to* force", _MOVE, whole_files.ends),
    "replace": Row(
        replacing.replace,
        "path|glob* old* new* regex replace_all exclude expect encoding",
        {"glob": "src/**/*.py", "old": "get_all", "new": "list_all"},
    ),
    "patch.apply": Row(
        patching.apply,
        "diff* encoding",
        {"diff": "--- a/f.txt\n+++ b/f.txt\n@@ -1 +1 @@\n-old\n+new\n"},
        patching.paths,
    ),
    "doc.set": _doc("selector* value|value_json*", selector="server.port", value_json="8080"),
    "doc.ensure": _doc("selector* value|value_json*", selector="server.host", value="localhost"),
    "doc.append": _doc("selector value|value_json*", selector="tags", value="beta"),
    "doc.prepend": _doc("selector value|value_json*", selector="tags", value="beta"),
    "doc.merge": _doc("selector value|value_json*", selector="server", value_json='{"tls": true}'),
    "doc.delete": _doc("selector*", selector="server.port"),
    "doc.move": _doc("selector* to*", selector="port", to="server.port"),
    "md.replace_section": _md("content*", content="Text."),
    "md.insert_after_heading": _md("content*", content="Text."),
    "md.insert_after_section": _md("content*", content="## Limits\n\nText."),
    "md.insert_before_heading": _md("content*", content="## Install\n\nText."),
    "md.move_section": _md("before|after*", after="## Install"),
    "md.upsert_bullet": _md("bullet*", bullet="Run the tests."),
    "md.table_append": _md("row*", row="| a | b |"),
    "notebook.replace": Row(
        notebook_operations.replace, "path* cell* content* cell_type encoding", _CELL | _SOURCE
    ),
    "notebook.insert": Row(
        notebook_operations.insert, "path* content* cell cell_type encoding", _CELL | _SOURCE
    ),
    "notebook.delete": Row(notebook_operations.delete, "path* cell* encoding", _CELL),
    "tidy.fix": Row(
        tidying.fix,
        "path|glob* exclude ensure_final_newline trim_trailing_whitespace normalize_eol encoding",
        {"path": "notes.txt", "trim_trailing_whitespace": True, "normalize_eol": "lf"},
    ),
    "code.replace": Row(
        code_operations.replace,
        "path* name* content* encoding",
        {"path": "cart.py", "name": "Cart.total", "content": "def total(self):\n    return 0"},
    ),
    "code.insert": Row(
        code_operations.insert,
        "path* content* before|after* encoding",
        {"path": "cart.py", "after": "Cart.total", "content": "def clear(self):\n    pass"},
    ),
    "code.rename": Row(
        renaming.rename,
        "path* name* to* line",
        {"path": "cart.py", "name": "Cart.total", "to": "subtotal"},
    ),
    "code.rewrite": Row(
        code_operations.rewrite,
        "path|glob* pattern* new* exclude expect encoding",
        {"glob": "*.py", "pattern": "print($$$ARGS)", "new": "log($$$ARGS)"},
    ),
}


def checked(given: Fields) -> Fields:
    """An operation that fits its row. Some clients fill in every field: the blank ones go."""
    if given["op"] not in OPERATIONS:
        raise ToolError(f"There is no such op. Use one of: {', '.join(OPERATIONS)}.")
    groups = OPERATIONS[given["op"]].fields.split()
    known = {"op", *(field for group in groups for field in group.rstrip("*").split("|"))}
    op: dict[str, Any] = {}
    for field, value in _unaliased(given, known).items():
        if field in known and (value != "" or field in _MAY_BE_EMPTY):
            op[field] = value
            if isinstance(value, str):
                Encoding().require_writable(value, field)
        elif value:
            raise ToolError(f"It has no field {field[:80]!r}.")
    for group in groups:
        choices = group.rstrip("*").split("|")
        present = [field for field in choices if field in op]
        if len(present) > 1 and op[present[0]] == "":
            del op[present.pop(0)]
        if len(present) > 1:
            raise ToolError(f"Give {' or '.join(choices)}, not both.")
        if not present and group.endswith("*"):
            raise ToolError(f"{' or '.join(choices)} is missing or empty.")
    return cast(Fields, op)


def _unaliased(given: Fields, known: set[str]) -> dict[str, Any]:
    fields: dict[str, Any] = dict(given)
    for alias, field in _ALIASES.items():
        if field not in known or (value := fields.pop(alias, None)) is None:
            continue
        if not isinstance(value, str):
            raise ToolError(f"{alias} must be text.")
        if value and fields.get(field) not in (None, "", value):
            raise ToolError(f"Give {field} or {alias}, not both.")
        fields[field] = fields.get(field) or value
    return fields


def usage(name: str) -> str:
    """A line with an operation's fields and an example. It is empty for an unknown one."""
    if name not in OPERATIONS:
        return ""
    row = OPERATIONS[name]
    fields = row.fields.replace(" ", ", ").replace("|", " or ")
    example = json.dumps({"op": name, **row.example})
    return f"{name} takes {fields} (* is required). Example: {example}"
