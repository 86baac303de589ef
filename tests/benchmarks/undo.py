"""What drift tracking adds to a read, in this process, and what an undo costs, over stdio."""

import math
import statistics
import tempfile
import timeit
from pathlib import Path
from unittest import mock

from harness import LOOM, Peer

from loom_tools import Context, ToolSettings, Workspace
from loom_tools.files.read import FileRead
from loom_tools.workspace.changeset import seen

TEXT = "a line of text\n" * 270


def median(function, repeat):
    return f"{1000 * statistics.median(timeit.repeat(function, number=1, repeat=repeat)):.3f} ms"


def main(folder):
    root, state, scratch = (tempfile.mkdtemp(dir=folder) for _ in range(3))
    ctx = Context(
        workspace=Workspace(root, state=state, scratch=scratch),
        settings=ToolSettings(),
        host=None,
        deadline=math.inf,
        client="benchmark",
        state=None,
    )
    Path(root, "f").write_text(TEXT)
    print("4 KB read:", median(lambda: FileRead(ctx, "f"), 2000))
    with mock.patch.object(seen, "observe", lambda *_: None):
        print("4 KB read, untracked:", median(lambda: FileRead(ctx, "f"), 2000))
    with Peer(LOOM, root, tempfile.mkdtemp(dir=folder)) as loom:
        for start, stop in (0, 100), (100, 5000):
            for n in range(start, stop):
                loom.call("file_write", path="f", content=f"{n}\n{TEXT}")
            print(f"undo among {stop} changes:", median(lambda: loom.call("undo"), 9))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary).resolve())
