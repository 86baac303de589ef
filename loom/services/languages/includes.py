"""C can include any file, and clangd then quotes that file's words in its errors."""

import os
import re
from typing import Any

from loom_tools.errors import ToolError
from loom_tools.workspace.workspace import Workspace

_INCLUDED = "In included file: "
_ORIGIN = re.compile(r"^(.+):\d+:\d+:\s+note: error occurred here$", re.MULTILINE)


def without_secrets(diagnostic: dict[str, Any], workspace: Workspace) -> dict[str, Any]:
    """The diagnostic, less its words if they are of a file that the model may not read."""
    if not diagnostic["message"].startswith(_INCLUDED):
        return diagnostic
    origin = _ORIGIN.search(diagnostic["message"])
    if origin and _may_be_quoted(origin[1], workspace):
        return diagnostic
    said = "an error, which is not shown since that file is denied or outside the project"
    return diagnostic | {"message": _INCLUDED + said}


def _may_be_quoted(path: str, workspace: Workspace) -> bool:
    """Outside the project, only a library's header may."""
    try:
        workspace.resolve(path)
    except ToolError as error:
        return error.kind == "outside_project" and "/include/" in os.path.realpath(path)
    return True
