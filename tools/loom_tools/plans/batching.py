"""Making a run of `doc.set` operations on one file with one parse, rather than one each.

Any other `doc.*`, `md.*` or `code.*` operation parses its file again, so many of those on one file
cost their number times its size.
"""

from collections.abc import Sequence
from contextlib import suppress

from loom_tools import ToolError
from loom_tools.documents.format import Path, Put, gathered, intended
from loom_tools.documents.loading import load
from loom_tools.documents.operations import require_intended
from loom_tools.documents.places import Keys, find
from loom_tools.documents.remarks import on_retyped
from loom_tools.documents.selectors import parse
from loom_tools.documents.values import MISSING, given, holds
from loom_tools.plans.fields import Fields
from loom_tools.plans.stage import Stage


def set_together(stage: Stage, operations: Sequence[Fields]) -> int:
    """Stage as many leading operations as cannot affect each other, and return how many.

    It reports no failure: the operations then run one by one, and the one at fault says why.
    """
    path = stage.path(operations[0]["path"])
    name = stage.name(path)
    with suppress(ToolError):
        document = load(stage.text(path), name)
        puts: dict[Path, Put | None] = {}
        keys, tags = Keys(), document.tags()
        for op in operations:
            if op["op"] != "doc.set" or op["path"] != operations[0]["path"]:
                break
            if op.get("encoding") != stage.encoding:
                break
            found = _leaf(document.data, keys, op, name)
            if found is None or found[0] in puts or found[0] in tags:  # A tag gets a note.
                break
            if found[1] and any(on_retyped(document.data, [found[1]])):
                break
            if found[1] and document.following([found[1]]):  # it changes other places too
                break
            puts[found[0]] = found[1]
        if edits := [put for put in puts.values() if put]:
            edited = document.edited(edits)
            require_intended(edited, name, intended(document.data, gathered(edits)))
            stage.write_text(path, edited)
        return len(puts)
    return 0


def _leaf(data: object, keys: Keys, op: Fields, name: str) -> tuple[Path, Put | None] | None:
    """The scalar or new key that an operation names outright, and the edit if it needs one.

    A new list or mapping is left out, since its layout depends on the edits before it.
    """
    with suppress(ToolError):
        steps = parse(op["selector"])
        if steps and all(isinstance(step, str | int) for step in steps):
            [(path, old, below)] = find(data, steps, name, create=True, keys=keys)
            value = given(op.get("value", MISSING), op.get("value_json"))
            if not below and not any(isinstance(each, dict | list) for each in (old, value)):
                return path, None if old is not MISSING and holds(old, value) else Put(path, value)
    return None
