"""Notes on what a document says that its data does not show: spellings, tags, repeated keys."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, time
from typing import Any

from loom_tools.documents.format import Document, Edit, Path, Put
from loom_tools.documents.places import label
from loom_tools.documents.values import same, value_at
from loom_tools.text.wording import abridged

_ROOM = 1500
_SHOWN = 5


def on_read(document: Document, selected: Sequence[Path], name: str) -> str:
    """One note on the selected values, what they hold and what holds them. It may be empty."""
    chosen = set(selected)
    above = {path[:length] for path in selected for length in range(len(path))} | {()}
    shown: list[str] = []
    length = more = 0
    for path, says in document.remarks():
        if path not in above and not _is_within(path, chosen):
            continue
        if length < _ROOM:
            shown.append(f"{label(path) if path else name} {says}")
            length += len(shown[-1])
        else:
            more += 1
    if more:
        shown.append(f"{more:,} more such places, which a narrower selector shows")
    return "; ".join(shown)


def on_write(before: Document, after: Document, written: Sequence[Path]) -> Iterator[str]:
    """What became of the tags at and below the paths that were given values."""
    chosen = set(written)
    old, new = (
        {path: tag for path, tag in each.tags().items() if _is_within(path, chosen)}
        for each in (before, after)
    )
    kept = [
        f"{tag} on {label(path)}"
        for path, tag in new.items()
        if path in chosen or not same(value_at(before.data, path), value_at(after.data, path))
    ]
    # An item that only moved along its list has lost nothing.
    fewer = Counter(old.values()) - Counter(new.values())
    lost = [
        f"{tag} on {label(path)}" for path, tag in old.items() if tag in fewer and path not in new
    ]
    if kept:
        yield f"kept the tag {abridged(kept, _SHOWN)}; if it should go, use file_edit"
    if lost:
        yield f"removed the tag {abridged(lost, _SHOWN)}"


def on_retyped(before: Any, edits: Sequence[Edit]) -> Iterator[str]:
    """A read shows infinities and TOML's dates as strings, so one sent back changes its type."""
    retyped = [
        label(path)
        for edit in edits
        if isinstance(edit, Put)
        for path in _retyped(value_at(before, edit.path), edit.value, edit.path)
    ]
    if retyped:
        yield f"now a string, and no longer a date or a number: {abridged(retyped, _SHOWN)}"


def _retyped(old: Any, new: Any, path: Path) -> Iterator[Path]:
    if isinstance(old, dict | list) and type(new) is type(old):
        for step, each in new.items() if isinstance(new, dict) else enumerate(new):
            yield from _retyped(value_at(old, (step,)), each, (*path, step))
    elif isinstance(new, str) and (isinstance(old, date | time) or _is_endless(old)):
        yield path


def _is_endless(value: Any) -> bool:
    return isinstance(value, float) and not math.isfinite(value)


def _is_within(path: Path, chosen: set[Path]) -> bool:
    return any(path[:length] in chosen for length in range(len(path) + 1))
