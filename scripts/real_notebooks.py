"""The notebooks' part of `real-documents`: read each as cells, then edit a copy by cell."""

import json
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

from nbformat.validator import iter_validate

from loom import Server, ToolError

COLUMNS = ("Files", "Do not parse", "Only the target changed", "Failed")
SOURCE = 'print("é")\n# edited'


def cells_read(loom):
    """The index of each cell that a reader gets by following the offsets."""
    indexes, offset = [], 1
    while offset:
        text = loom.call("file_read", path="n.ipynb", cells=True, offset=offset)
        indexes += map(int, re.findall(r"(?m)^--- cell (\d+) \(", text))
        onward = re.search(r"\[loom\] .*go on with offset=(\d+)", text)
        offset = onward and int(onward[1])
    return indexes


def errors(data):
    return len(list(iter_validate(data)))


def outside(content, index):
    """The text before and after one cell's source, found by the standard library's parser."""
    text, decoder = content.decode(), json.JSONDecoder()
    end = re.search(r'"cells"\s*:\s*\[', text).end()
    for _ in range(index + 1):
        start = text.index("{", end)
        cell, end = decoder.raw_decode(text, start)
    for key in re.compile(r'"source"\s*:\s*').finditer(text, start, end):
        value, after = decoder.raw_decode(text, key.end())
        if value == cell["source"]:
            return text[: key.end()], text[after:]
    raise LookupError(f"cell {index} has no source")


def fault(loom, copy, original):
    def edited(verb, **fields):
        operation = {"op": f"notebook.{verb}", "path": copy.name, **fields}
        loom.call("execute_plan", operations=[operation])
        return json.loads(copy.read_bytes())

    data = json.loads(original)
    count, known_errors = len(data["cells"]), errors(data)
    if cells_read(loom) != list(range(count)):
        return "a read does not give each cell once"
    index = random.Random(original).randrange(count or 1)
    if errors(inserted := edited("insert", cell=index, content=SOURCE)) > known_errors:
        return "an insert made it invalid"
    if "".join(inserted["cells"][index]["source"]) != SOURCE:
        return "an insert went to the wrong place"
    edited("delete", cell=index)
    if copy.read_bytes() != original:
        return "an insert and a delete did not give the same bytes back"
    if not count:
        return None
    if errors(replaced := edited("replace", cell=index, content=SOURCE)) > known_errors:
        return "a replacement made it invalid"
    if "".join(replaced["cells"][index]["source"]) != SOURCE:
        return "a replacement gave the wrong source"
    if outside(copy.read_bytes(), index) != outside(original, index):
        return "a replacement changed other bytes"
    return None


def check(folders):
    """Print a table for the notebooks under the folders, if any. Returns how many failed."""
    files = [file for folder in folders for file in sorted(folder.rglob("*.ipynb"))]
    if not (files := [file for file in files if file.is_file()]):
        return 0
    counts = Counter(Files=len(files))
    with tempfile.TemporaryDirectory() as project:
        copy = Path(project, "n.ipynb")
        with Server(project=project, settings={"history.enabled": False}).start() as loom:
            for file in files:
                copy.write_bytes(original := file.read_bytes())
                try:
                    loom.call("file_read", path=copy.name, cells=True, limit=1)
                except ToolError as error:
                    print(f"{file}: {error.message}")
                    counts["Do not parse"] += 1
                    continue
                if problem := fault(loom, copy, original):
                    print(f"{file}: {problem}")
                counts["Failed" if problem else "Only the target changed"] += 1
    print(f"\n| Format | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 1)}|")
    print(f"| Notebook, by cell | {' | '.join(str(counts[column]) for column in COLUMNS)} |")
    return counts["Failed"]
