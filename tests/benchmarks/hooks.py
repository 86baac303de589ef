"""`loom hook` with a server running, against `python -c pass`.

python tests/benchmarks/hooks.py [FOLDER of the big tree]
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial

from big_tree import build
from harness import LOOM, Peer, medians, report, wait_for_baseline


def main(project, home, where):
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "LOOM_", "OTEL_"))}
    kept["LOOM_DIAGNOSTICS"] = "off"
    run = partial(subprocess.run, cwd=project, env=kept | {"HOME": home}, capture_output=True)
    program = os.path.join(os.path.dirname(sys.executable), "loom")

    def hook(name, tool="", expected=b"", **arguments):
        event = {"session_id": "s", "cwd": project, "hook_event_name": name, "prompt": "Go on"}
        event |= {"tool_name": tool, "tool_input": arguments, "tool_use_id": "t"}
        done = run([program, "hook", "claude-code"], input=json.dumps(event).encode())
        assert expected in done.stdout and not done.stderr

    moments = {
        "refusing a read": partial(hook, "PreToolUse", "Read", b"deny", file_path=".env"),
        "before a command": partial(hook, "PreToolUse", "Bash", command="ls"),
        "after a command": partial(hook, "PostToolUse", "Bash", command="ls"),
        "on a prompt": partial(hook, "UserPromptSubmit"),
    }
    with Peer(LOOM, project, home):
        wait_for_baseline(project, home)
        bare = partial(run, [sys.executable, "-c", "pass"], input=b"")
        floor, *times = medians(bare, *moments.values(), rounds=20)
    names = [f"A hook {moment}, {where}, against `python -c pass`" for moment in moments]
    return report([(name, time, floor, 3) for name, time in zip(names, times, strict=True)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        if sys.argv[1:]:
            raise SystemExit(main(str(build(sys.argv[1])), home, "big tree"))
        raise SystemExit(main(project, home, "empty project"))
