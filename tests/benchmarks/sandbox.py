"""A sandboxed command through the protocol, against the bare program."""

import json
import subprocess
import tempfile

from harness import LOOM, Peer, medians, report


def main(project, home):
    def bare():
        assert subprocess.run(["sh", "-c", "echo hi"], capture_output=True).stdout == b"hi\n"

    def sandboxed():
        assert loom.call("shell", command="echo hi").startswith("hi\n")

    with Peer(LOOM, project, home) as loom:
        assert json.loads(loom.call("server_info"))["sandbox"]["active"]
        return report(
            [("`echo hi`, against `sh -c`", *medians(sandboxed, bare, rounds=50, batch=10), 3)]
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        raise SystemExit(main(project, home))
