"""The installed `loom` command."""

import os
import subprocess
import sysconfig

LOOM = os.path.join(sysconfig.get_path("scripts"), "loom")
SERVE = (LOOM, "mcp")


def run_loom(cwd, *arguments, input="", env=None):
    """Run it to its end. `env` adds to the test's environment."""
    return subprocess.run(
        [LOOM, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=input,
        capture_output=True,
        text=True,
        timeout=60,
    )
