"""A sandboxed command through the protocol, against the bare program."""

import json
import subprocess
import tempfile
from functools import partial

from harness import LOOM, NO_HISTORY, Peer, configure, medians, report, wait_for_baseline


def bare():
    assert subprocess.run(["sh", "-c", "echo hi"], capture_output=True).stdout == b"hi\n"


def sandboxed(loom):
    assert loom.call("shell", command="echo hi").startswith("hi\n")


def main(project, home):
    with (
        Peer(LOOM, project, configure(f"{home}/off", NO_HISTORY)) as without,
        Peer(LOOM, project, home) as loom,
    ):
        assert json.loads(loom.call("server_info"))["sandbox"]["active"]
        wait_for_baseline(project, home)
        contenders = partial(sandboxed, without), partial(sandboxed, loom), bare
        off, on, floor = medians(*contenders, rounds=50, batch=10)
    return report(
        [
            ("`echo hi` with history off, against `sh -c`", off, floor, 3),
            ("`echo hi` with history on, against `sh -c`", on, floor, None),
        ]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        raise SystemExit(main(project, home))
