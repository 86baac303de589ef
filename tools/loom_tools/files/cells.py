"""A notebook as its cells: each whole source, and a short form of each output.

A cell's outputs keep their start and end, without colour codes or the earlier frames of a progress
bar. Images and attachments are named, and not shown.
"""

import re
from typing import Any

from loom_tools import Budget, Result
from loom_tools.files.excerpt import ReadRequest
from loom_tools.files.paging import fitting
from loom_tools.text.notebook import Cell, joined, parse

OUTPUT_LIMIT = 1500
"""The most characters of one cell's outputs. Longer ones lose their middle."""

BASE64 = re.compile(r"(?<![A-Za-z0-9+/\\])[A-Za-z0-9+/\\]{400}")
"""The start of an image in a notebook's JSON, where `\\n` may break it into lines."""

_DATA_URI = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{200,}")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_TEXT_TYPES = ("text/markdown", "text/plain", "text/latex", "text/html")


def read_cells(text: str, name: str, request: ReadRequest, budget: Budget, room: int) -> Result:
    cells = parse(text, name).cells
    if not cells:
        return Result(notes=["the notebook has no cells"])
    run = fitting(lambda at: _shown(at, cells[at]), len(cells), "cell", request, budget, room)
    notes = []
    if run.is_cut:
        notes.append(f"cell {run.shown[0]} is cut; read the file without cells for the rest")
    if len(run.shown) < len(cells):
        indexes = f"indexes {run.shown[0]}-{run.shown[-1]}"
        notes.append(f"{len(run.shown)} of {len(cells)} cells, {indexes}{run.onward}")
    return Result(run.text, notes=notes)


def _shown(index: int, cell: Cell) -> str:
    facts = [cell["cell_type"]]
    if "id" in cell:
        facts.append(f"id {cell['id']}")
    if cell.get("execution_count") is not None:
        facts.append(f"run {cell['execution_count']}")
    if isinstance(attachments := cell.get("attachments"), dict) and attachments:
        facts.append(f"attachments not shown: {' '.join(attachments)}")
    source = _ended(_without_base64(joined(cell["source"])))
    outputs = "".join(map(_output, cell.get("outputs", ())))
    return f"--- cell {index} ({', '.join(facts)})\n{source}{_shortened(outputs)}"


def _output(output: dict[str, Any]) -> str:
    label, text = str(output.get("output_type")), ""
    if label == "stream":
        label, text = str(output.get("name")), joined(output.get("text", ""))
    elif label == "error":
        label = f"error {output.get('ename')}"
        frames = output.get("traceback")
        has_frames = isinstance(frames, list) and frames
        text = "\n".join(map(str, frames or ())) if has_frames else str(output.get("evalue"))
    elif isinstance(data := output.get("data"), dict):
        chosen = next((kind for kind in _TEXT_TYPES if kind in data), None)
        text = joined(data[chosen]) if chosen else ""
        others = [kind for kind in data if kind != chosen]
        label = f"output (not shown: {', '.join(others)})" if others else "output"
    return f"--> {label}\n{_ended(_without_base64(_as_on_screen(text)))}"


def _as_on_screen(text: str) -> str:
    """The text without colour codes, and with only the last frame of a progress bar."""
    lines = _COLOUR.sub("", text).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


def _without_base64(text: str) -> str:
    return _DATA_URI.sub(lambda data: f"[{len(data[0]):,} characters not shown]", text)


def _shortened(text: str) -> str:
    if len(text) <= OUTPUT_LIMIT:
        return text
    half = OUTPUT_LIMIT // 2
    gap = f"[{len(text) - 2 * half:,} characters of output not shown]"
    return f"{text[:half]}\n{gap}\n{text[-half:]}"


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"
