"""Serve the fixtures over HTTP, and run the suite, whose command is the arguments, against them."""

import os
import subprocess
import sys
import tempfile

import fixtures

from loom import Http

REVISIONS = "2025-11-25", "2026-07-28"


def main(suite: list[str], scratch: str) -> int:
    project = os.path.join(scratch, "project")
    os.mkdir(project)
    for name in "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME":
        os.environ[name] = os.path.join(scratch, name)
    http = Http(port=0, allow_unauthenticated=True)
    with fixtures.server(project).start(http) as running:
        # Some scenarios allow half a second, which a busy machine can spend starting a process.
        for name in "test_logging_tool", "test_trigger_tool_change":
            running.call(name)
        command = [*suite, "server", "--url", http.url, "--requirements"]
        codes = [subprocess.call([*command, each], cwd=scratch, timeout=600) for each in REVISIONS]
    for revision, code in zip(REVISIONS, codes, strict=True):
        print(f"{revision}: {'FAILED' if code else 'every scored scenario passed'}")
    return int(any(codes))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        raise SystemExit(main(sys.argv[1:], scratch))
