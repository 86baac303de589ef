"""The `doc.*` and `md.*` operations, which are functions of a file's text."""

from typing import Any

from loom_tools.plans.fields import Fields
from loom_tools.plans.stage import Stage

_NOT_ARGUMENTS = ("op", "path", "encoding")


def document(stage: Stage, op: Fields) -> None:
    from loom_tools.documents.operations import apply

    path, verb, fields = stage.path(op["path"]), *_split(op)
    selector = fields.pop("selector", "")
    text = apply(stage.text(path), stage.name(path), verb, selector, note=stage.note, **fields)
    stage.write_text(path, text)


def markdown(stage: Stage, op: Fields) -> None:
    from loom_tools.markdown.operations import apply

    path, verb, fields = stage.path(op["path"]), *_split(op)
    stage.write_text(path, apply(stage.text(path), stage.name(path), verb, **fields))


def _split(op: Fields) -> tuple[Any, dict[str, Any]]:
    """The name after the dot, and the fields that are arguments."""
    fields = {field: value for field, value in op.items() if field not in _NOT_ARGUMENTS}
    return op["op"].partition(".")[2], fields
