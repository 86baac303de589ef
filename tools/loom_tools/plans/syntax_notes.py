"""Choosing the files of a plan whose syntax is checked after the write."""

from collections.abc import Sequence
from pathlib import Path

from loom_tools.documents.loading import is_document
from loom_tools.plans.fields import Fields
from loom_tools.plans.stage import Stage
from loom_tools.syntax.languages import language_of
from loom_tools.workspace.changeset.record import Entry, is_file

MOST_CHECKED = 20
_BLIND = ("replace", "patch.apply", "file.create", "file.append", "file.prepend")
"""The operations that write text without parsing it."""


def edits_to_check(
    stage: Stage, steps: Sequence[Fields], entries: Sequence[Entry]
) -> dict[str, tuple[str, bytes | None, bytes, str | None]]:
    """The `FileUse.edit` of each source file or document that such an operation wrote last."""
    edits = {}
    for entry in entries:
        path, before, after = Path(entry.path), entry.before, entry.after
        if not (after and is_file(after)) or (before and not is_file(before)):
            continue
        name = stage.name(path)
        is_blind = path in stage.writers and steps[stage.writers[path]]["op"] in _BLIND
        if is_blind and (language_of(name) or is_document(name)):
            old = before.content if before else None
            edits[entry.path] = name, old, after.content, stage.encoding_of(path)
    if len(edits) > MOST_CHECKED:
        stage.ctx.note(f"syntax was checked in only {MOST_CHECKED} of {len(edits):,} files")
    return dict(list(edits.items())[:MOST_CHECKED])
