"""What the tree costs, against a server on the SDK's defaults."""

import tempfile
from pathlib import Path
from statistics import median

from harness import LOOM, SDK_ALONE, Peer, medians, report, timed, wait_for_baseline


def main(project, home):
    (project / "page.txt").write_text(("x" * 63 + "\n") * 64)

    def read(peer):
        assert len(peer.call("file_read", path="page.txt")) == 4096

    def one_run():
        start, loom = timed(lambda: Peer(LOOM, project, home))
        with loom:
            late = timed(lambda: loom.request("resources/read", uri="loom://guide"))[0]
        floor_start, floor = timed(lambda: Peer(SDK_ALONE, project, home))
        with floor:
            return start, start + late, floor_start

    runs = [one_run() for _ in range(9)]
    start, with_sdk, floor_start = map(median, zip(*runs, strict=True))
    with Peer(LOOM, project, home) as loom, Peer(SDK_ALONE, project, home) as floor:
        wait_for_baseline(project, home)
        reads = medians(lambda: read(loom), lambda: read(floor), rounds=50, batch=20)
    return report(
        [
            ("Read 4 KB, against the SDK alone", *reads, 0.8),
            ("Start to `tools/list`, against the SDK alone", start, floor_start, 1),
            ("The same, and a first request that loads the SDK", with_sdk, floor_start, None),
        ]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        raise SystemExit(main(Path(project), home))
