"""A Jupyter notebook's data, checked as far as reading and editing its cells depend on it."""

import json
from typing import Any, NamedTuple

from loom_tools.errors import ToolError
from loom_tools.text.encoding import UNDECODED

SIZE_LIMIT = 64 << 20

Cell = dict[str, Any]


class Notebook(NamedTuple):
    cells: list[Cell]
    has_ids: bool
    """Whether its cells need an `id`. Before nbformat 4.5 they may not have one."""


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def parse(text: str, name: str) -> Notebook:
    """Raises `parse_error` for anything but a notebook of nbformat 4."""
    if not text.isascii() and (undecoded := UNDECODED.search(text)):
        line = text.count("\n", 0, undecoded.start()) + 1
        raise ToolError(
            f"{name} has bytes on line {line} that do not decode.",
            "parse_error",
            advice="Pass its encoding, such as cp1252. Jupyter itself reads only UTF-8.",
        )
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise _invalid(name, _syntax_problem(text, error)) from error
    except (RecursionError, ValueError) as error:
        raise _invalid(name, "it is nested too deeply, or holds too long a number") from error
    if isinstance(data, dict) and data.get("nbformat") in (1, 2, 3):
        raise ToolError(
            f"{name} is in nbformat {data['nbformat']}, and Loom knows only nbformat 4.",
            "parse_error",
            advice="Convert it with `jupyter nbconvert --to notebook --inplace`.",
        )
    if not isinstance(data, dict) or not isinstance(data.get("cells"), list):
        raise _invalid(name, 'it has no list of "cells"')
    for index, cell in enumerate(data["cells"]):
        if problem := _cell_problem(cell):
            raise _invalid(name, f"cell {index} {problem}")
    minor = data.get("nbformat_minor")
    return Notebook(data["cells"], isinstance(minor, int) and minor >= 5)


def joined(value: object) -> str:
    """nbformat stores a text as one string, or as a list of lines."""
    return "".join(map(str, value)) if isinstance(value, list) else str(value)


def _cell_problem(cell: object) -> str | None:
    if not isinstance(cell, dict) or not isinstance(cell.get("cell_type"), str):
        return 'has no "cell_type"'
    if not isinstance(cell.get("source"), str | list):
        return 'has no "source"'
    outputs = cell.get("outputs", [])
    if not isinstance(outputs, list) or not all(isinstance(each, dict) for each in outputs):
        return 'has "outputs" that are not a list of objects'
    return None


def _syntax_problem(text: str, error: json.JSONDecodeError) -> str:
    if not text.strip():
        return "it is empty"
    if text.startswith("version https://git-lfs"):
        return "it is a Git LFS pointer, whose content `git lfs pull` fetches"
    if text.startswith("<<<<<<<", error.pos):
        return f"it has a merge conflict on line {error.lineno}"
    found = text[error.pos : error.pos + 1]
    odd = "" if found.isprintable() else f", at the character U+{ord(found):04X}"
    place = f"line {error.lineno}, column {error.colno} ({error.msg.removesuffix(' at')})"
    return f"its JSON breaks at {place}{odd}"


def _invalid(name: str, problem: str) -> ToolError:
    return ToolError(
        f"{name} is not a valid notebook: {problem}.",
        "parse_error",
        advice="Read it without cells, and repair it with file_edit.",
    )
