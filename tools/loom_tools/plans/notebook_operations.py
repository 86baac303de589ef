"""The `notebook.*` operations. Each splices one cell into the JSON, and leaves all other bytes."""

import re
import zlib
from typing import Any

from loom_tools import ToolError
from loom_tools.documents.format import Edit, Insert, Put, Remove
from loom_tools.plans.fields import Fields
from loom_tools.plans.stage import Stage
from loom_tools.text.diff import split_lines
from loom_tools.text.notebook import Cell, Notebook, joined, parse
from loom_tools.text.wording import counted

_TYPES = ("code", "markdown", "raw")
_CODE_FIELDS: Cell = {"execution_count": None, "outputs": []}
_INDEX = re.compile(r"(?:index:)?(-?[0-9]{1,9})")


def replace(stage: Stage, op: Fields) -> None:
    text, notebook = _opened(stage, op)
    index = _index(notebook, op["cell"])
    cell, place = notebook.cells[index], ("cells", index)
    kind = _cell_type(op, cell["cell_type"])
    edits: list[Edit] = []
    if (source := op["content"].replace("\r\n", "\n")) != joined(cell["source"]):
        is_listed = isinstance(cell["source"], list)
        edits.append(Put((*place, "source"), split_lines(source) if is_listed else source))
    if kind != cell["cell_type"]:
        edits.append(Put((*place, "cell_type"), kind))
        if kind == "code":
            edits += [Put((*place, field), value) for field, value in _CODE_FIELDS.items()]
        for field in ["attachments"] if kind == "code" else _CODE_FIELDS:
            if field in cell:
                edits.append(Remove((*place, field)))
            if cell.get(field) and field != "execution_count":
                stage.note(f"cell {index} lost its {field}, which a {kind} cell cannot have")
    elif edits and cell.get("outputs"):
        stage.note(f"cell {index} still has the outputs of its old source, until it is run again")
    _write(stage, op, text, edits)


def insert(stage: Stage, op: Fields) -> None:
    """The new cell goes before `cell`, or last."""
    text, notebook = _opened(stage, op)
    count = len(notebook.cells)
    index = _index(notebook, op["cell"], may_be_end=True) if "cell" in op else count
    source = op["content"].replace("\r\n", "\n")
    kind = _cell_type(op, "code")
    cell: Cell = {"cell_type": kind, "metadata": {}, "source": split_lines(source)}
    if kind == "code":
        cell |= _CODE_FIELDS
    if notebook.has_ids:
        cell["id"] = _new_id(notebook, source)
    _write(stage, op, text, [Insert(("cells",), index, dict(sorted(cell.items())))])


def delete(stage: Stage, op: Fields) -> None:
    text, notebook = _opened(stage, op)
    _write(stage, op, text, [Remove(("cells", _index(notebook, op["cell"])))])


def _opened(stage: Stage, op: Fields) -> tuple[str, Notebook]:
    path = stage.path(op["path"])
    text = stage.text(path)
    return text, parse(text, stage.name(path))


def _write(stage: Stage, op: Fields, text: str, edits: list[Edit]) -> None:
    from loom_tools.documents.json.document import Editor
    from loom_tools.documents.json.reading import members
    from loom_tools.documents.json.writing import Style

    # `JsonDocument` would refuse the NaN that Jupyter writes into some outputs.
    edited = Editor(text, text, Style(text), members).edited(edits)
    path = stage.path(op["path"])
    parse(edited, stage.name(path))
    stage.write_text(path, edited)


def _cell_type(op: Fields, default: str) -> str:
    if op.get("cell_type", _TYPES[0]) not in _TYPES:
        raise ToolError(f"cell_type must be one of: {', '.join(_TYPES)}.")
    return op.get("cell_type", default)


def _index(notebook: Notebook, named: Any, *, may_be_end: bool = False) -> int:
    """A number is an index. Text may be either, because some clients can send only text."""
    if isinstance(named, bool) or not isinstance(named, int | str):
        raise ToolError("cell must be an index, counted from 0, or a cell's id.")
    count, found = len(notebook.cells), set()
    if number := _INDEX.fullmatch(str(named)):
        index = int(number[1])
        if -count <= index < count + may_be_end:
            found.add(index + count if index < 0 else index)
    if isinstance(named, str):
        wanted = named.removeprefix("id:")
        found |= {at for at, cell in enumerate(notebook.cells) if cell.get("id") == wanted}
    if not found:
        raise ToolError(
            f"There is no cell {str(named)[:80]}. The notebook has {counted(count, 'cell')}, "
            "counted from 0. List them with file_read and cells=true.",
            "no_match",
        )
    if len(found) > 1:
        first, second, *_ = sorted(found)
        raise ToolError(
            f'{named} names cells {first} and {second}. Pass "index:{first}" or "index:{second}".',
            "ambiguous",
        )
    return found.pop()


def _new_id(notebook: Notebook, source: str) -> str:
    """It is not random, so that a dry run shows the id that the real run gives."""
    taken = {str(cell.get("id")) for cell in notebook.cells}
    number = zlib.crc32(source.encode(), len(notebook.cells))
    while (name := f"c{number % 16**7:07x}") in taken:
        number += 1
    return name
