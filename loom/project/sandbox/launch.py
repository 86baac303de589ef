"""A command line that enters the sandbox, then becomes another command."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from loom.project.sandbox import kernel
from loom_supervisors.keeper import become


def confined(argv: Sequence[str], grants: dict[str, Any]) -> list[str]:
    from loom_supervisors.port import import_path

    # -I: the variables and the working folder are the command's, and must add no code.
    boot = f"import sys; sys.path[:] = {import_path()!r}; from {__name__} import main; main()"
    return [sys.executable, "-I", "-c", boot, json.dumps(grants), *argv]


def main() -> None:
    """If the sandbox cannot be entered, this raises, and the command does not run."""
    grants, *argv = sys.argv[1:]
    kernel.enter(json.loads(grants))
    become(argv)
