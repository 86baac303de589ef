"""What a file or a definition held, in a few characters that can be compared with what it holds.

A fingerprint has three parts in hex, joined by `x`:

- a hash of the text without its layout, which tells whether it has changed;
- a sketch of its wording, by which it is known again after a move and some edits;
- marks. A file has one for each of its parts, which tell where it has changed. A definition has
  one for each name in its file, which tell a new name for it from a neighbour that was there.

One of format 1 is only a hash, and that of the exact text.
"""

import codecs
import hashlib
import heapq
import os
import re
import zlib
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from loom_tools.memory.contents import MOST_BYTES, Contents, contents
from loom_tools.memory.layout import without_layout
from loom_tools.memory.targets import folder_of, is_glob, short_name, split
from loom_tools.memory.versions import Version, version
from loom_tools.workspace.workspace import Workspace

ABSENT = "absent"
ANY = "any"
"""That of a glob whose folder exists. No edit changes it."""
HASH_LENGTH = 16
TOP_LEVEL = "its top level"
"""The part of a source file that is in no definition."""

_SKETCH_SIZE = 16
_SKETCHED_CHARACTERS = 1 << 17
_MOST_MARKS = 200
_PARAGRAPH = re.compile(r"(?m)(?:^.*\S.*\n?)+")

Hashes = tuple[str, ...]
_settled_hashes: dict[tuple[str, Version], Hashes] = {}


def fingerprint(workspace: Workspace, target: str) -> str:
    """That of a project-relative target as it is now."""
    name, symbol = split(target)
    if _is_pattern(workspace, target):
        return hashes(workspace, target)[0]
    file = contents(workspace, name)
    if not file or (current := hashes_in(file, symbol)) == (ABSENT,):
        return ABSENT
    if symbol and file.is_parsed:
        text, marks = file.definition(symbol), {mark(each.name) for each in file.symbols}
    else:
        text, marks = file.text, {mark(part) for part in parts(file).values()}
    listed = "".join(sorted(marks)) if len(marks) <= _MOST_MARKS else ""
    return "x".join([current[0], "".join(_sketch(text)), listed])


def hashes(workspace: Workspace, target: str) -> Hashes:
    """A fingerprint of this target is up to date if it starts with one of these."""
    name, symbol = split(target)
    if _is_pattern(workspace, target):
        # Format 1 has every glob as absent.
        return (ANY, ABSENT) if workspace.resolve(folder_of(target)).is_dir() else (ABSENT,)
    settled = version(workspace.resolve(name))
    if settled and (kept := _settled_hashes.get((target, settled))):
        return kept
    file = contents(workspace, name)
    current = hashes_in(file, symbol) if file else (ABSENT,)
    if settled:
        if len(_settled_hashes) > 4096:
            _settled_hashes.clear()
        _settled_hashes[target, settled] = current
    return current


def hashes_in(file: Contents, symbol: str) -> Hashes:
    """Of a symbol, or of its whole file once that is too large to parse."""
    data, text = file.data, file.text
    if symbol and file.is_parsed:
        if not (text := file.definition(symbol)):
            return (ABSENT,)
        data = text.encode(errors="surrogatepass")
        text = _without_name(text, symbol)
    size = b"%d" % file.size if file.size > MOST_BYTES else b""
    exact = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    bare = without_layout(text, file).encode(errors="surrogatepass")
    return tuple(hashlib.sha256(each + size).hexdigest()[:HASH_LENGTH] for each in (bare, exact))


class Wording(NamedTuple):
    """As much of a file or a definition as it takes to compare it with fingerprints."""

    hashes: Hashes = ()
    sketch: frozenset[str] = frozenset()


def wording_of(file: Contents, symbol: str = "") -> Wording:
    text = file.definition(symbol) if symbol else file.text
    if not text.strip():
        return Wording()  # That two things are both empty proves nothing.
    return Wording(hashes_in(file, symbol), frozenset(_sketch(text)))


def likeness(was: str, wording: Wording) -> float:
    """From 0 to 1, how much of this wording a fingerprint shares."""
    if was[:HASH_LENGTH] in wording.hashes:
        return 1
    old, new = _sketch_in(was), wording.sketch
    if old.isdisjoint(new):
        return 0
    # The lowest hashes of the two together are a fair sample of all their pairs of words.
    sample = heapq.nsmallest(_SKETCH_SIZE, old | new)
    return sum(each in old and each in new for each in sample) / (len(sample) + 1)


def parts(file: Contents) -> dict[str, str]:
    """A file's text without its layout, by definition if it has any, and else by paragraph."""
    text, found = file.text, {}
    if not file.symbols:
        line, at = 1, 0
        for paragraph in _PARAGRAPH.finditer(text):
            line, at = line + text.count("\n", at, paragraph.start()), paragraph.start()
            last = line + paragraph[0].rstrip().count("\n")
            found[f"lines {line}-{last}" if last > line else f"line {line}"] = paragraph[0]
    else:
        outer = [each for each in file.symbols if each.depth < 2]
        edges = sorted({0, len(text), *(at for each in outer for at in (each.start, each.end))})
        owners = dict.fromkeys(edges, TOP_LEVEL)
        position = {at: index for index, at in enumerate(edges)}
        for each in outer:
            owners |= dict.fromkeys(edges[position[each.start] : position[each.end]], each.name)
        for start, end in pairwise(edges):
            found[owners[start]] = found.get(owners[start], "") + text[start:end]
    bare = {label: without_layout(part, file) for label, part in found.items()}
    return {label: part for label, part in bare.items() if part}


def marks_of(fingerprint: str) -> set[str]:
    """Empty if it has none, as when there were too many."""
    return _pieces(fingerprint, part=2, digits=4)


def mark(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='surrogatepass')) >> 16:04x}"


def _is_pattern(workspace: Workspace, target: str) -> bool:
    return is_glob(target) and not os.path.isfile(workspace.root / target)


def _without_name(definition: str, symbol: str) -> str:
    return re.sub(rf"(?<!\w){re.escape(short_name(symbol))}(?!\w)", "", definition)


def _sketch(text: str) -> list[str]:
    """The lowest hashes of its pairs of neighbouring words."""
    words = re.findall(r"\w+", text[:_SKETCHED_CHARACTERS])
    pairs = {" ".join(pair).encode(errors="surrogatepass") for pair in pairwise(["", *words, ""])}
    lowest = heapq.nsmallest(_SKETCH_SIZE, {zlib.crc32(pair) >> 8 for pair in pairs})
    return [f"{each:06x}" for each in lowest]


@lru_cache(maxsize=4096)
def _sketch_in(fingerprint: str) -> frozenset[str]:
    return frozenset(_pieces(fingerprint, part=1, digits=6))


def _pieces(fingerprint: str, part: int, digits: int) -> set[str]:
    return set(re.findall("." * digits, [*fingerprint.split("x"), "", ""][part]))
