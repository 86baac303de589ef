"""The edits that a language server proposes, as splices of a file's text."""

from collections.abc import Iterable
from pathlib import Path

from loom_tools.api.requests import Data
from loom_tools.errors import ToolError
from loom_tools.lsp.positions import Lines, to_path
from loom_tools.text.diff import Splice


def edits_by_file(edit: Data | None) -> dict[Path, list[Data]]:
    """The text edits of a `WorkspaceEdit`, in either of its forms."""
    changes = (edit or {}).get("documentChanges")
    if changes and any("edits" not in change for change in changes):
        raise ToolError(
            "The language server would also have to move files. "
            "Use file.rename with update_imports."
        )
    pairs = [(change["textDocument"]["uri"], change["edits"]) for change in changes or ()]
    found: dict[Path, list[Data]] = {}
    for uri, edits in pairs or ((edit or {}).get("changes") or {}).items():
        if edits:
            found.setdefault(to_path(uri) or Path(uri), []).extend(edits)
    return found


def splices_of(lines: Lines, edits: Iterable[Data]) -> list[Splice]:
    """In order, and each once: a file that is in two of a server's projects is edited by both."""
    spans = ((edit["range"], edit["newText"]) for edit in edits)
    return sorted(
        {Splice(lines.offset(span["start"]), lines.offset(span["end"]), new) for span, new in spans}
    )
