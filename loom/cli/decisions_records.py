"""`loom decisions import FOLDER`."""

from pathlib import Path

from loom_tools import ToolError, Workspace
from loom_tools.memory.node import as_word, plain
from loom_tools.text.wording import counted


def import_folder(workspace: Workspace, name: str) -> str:
    # These load a Markdown and a YAML parser, which no other action needs.
    from loom_tools.decisions.record_folder import RecordFolder
    from loom_tools.decisions.record_import import import_records

    folder = RecordFolder(workspace, Path(name))
    skipped = [f"Skipped {as_word(path)}: {plain(why)}" for path, why in folder.skipped]
    if not folder.records:
        problem = f"{name} has no decision records. Name a folder of them, such as docs/adr."
        raise ToolError("\n".join([problem, *skipped]), "not_found")
    added, updated, unchanged, remarks = import_records(workspace, folder)
    summary = (
        f"{counted(len(folder.records), 'record')}: "
        f"{added:,} added, {updated:,} updated, {unchanged:,} unchanged."
    )
    return "\n".join([summary, *skipped, *remarks])
