"""What the tree costs, against a server on the SDK's defaults."""

import tempfile
from pathlib import Path
from statistics import median

from harness import LOOM, SDK_ALONE, Peer, medians, report, timed, wait_for_baseline


def main(project, home):
    (project / "page.txt").write_text(("x" * 63 + "\n") * 64)

    def read(peer):
        assert len(peer.call("file_read", path="page.txt")) == 4096

    def start_and_first_call(command):
        start, peer = timed(lambda: Peer(command, project, home))
        with peer:
            return start, timed(lambda: read(peer))[0] - timed(lambda: read(peer))[0]

    runs = [(*start_and_first_call(LOOM), start_and_first_call(SDK_ALONE)[0]) for _ in range(9)]
    start, first_call, floor_start = map(median, zip(*runs, strict=True))
    with Peer(LOOM, project, home) as loom, Peer(SDK_ALONE, project, home) as floor:
        wait_for_baseline(project, home)
        reads = medians(lambda: read(loom), lambda: read(floor), rounds=50, batch=20)
    return report(
        [
            ("Read 4 KB, against the SDK alone", *reads, 0.8),
            ("Start to `tools/list`, against the SDK alone", start, floor_start, 1),
            ("What a tool's first call adds, against Loom's start", first_call, start, 0.1),
        ]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        raise SystemExit(main(Path(project), home))
